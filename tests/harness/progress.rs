//! Progress bars, which appear on a terminal only.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::FromRawFd;
use std::process::Stdio;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

use crate::project::{Project, TABLE, wait_until};

/// Returns the master and the slave of a new pseudoterminal.
fn open_pseudoterminal() -> (File, File) {
    let (mut master, mut slave) = (0, 0);
    // SAFETY: the name and the settings may be null, and nothing else owns the new descriptors.
    unsafe {
        let status = libc::openpty(&mut master, &mut slave, null_mut(), null_mut(), null_mut());
        assert_eq!(status, 0);
        (File::from_raw_fd(master), File::from_raw_fd(slave))
    }
}

#[test]
fn a_long_step_is_drawn_on_the_terminal_and_stays_out_of_standard_output() {
    let project = Project::new("");
    let expected = project.expect_exit(0, &["cluster", "six.csv"]);
    assert!(!expected.stderr.contains('\x1b'));

    let (mut master, slave) = open_pseudoterminal();
    let mut command = project.build_command(&["cluster", "-"]);
    command.env("TERM", "xterm").env_remove("NO_COLOR");
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.stderr(slave).spawn().unwrap();
    let screen = Arc::new(Mutex::new(String::new()));
    let shared_screen = Arc::clone(&screen);
    std::thread::spawn(move || {
        let mut buffer = [0; 4096];
        while let Ok(length @ 1..) = master.read(&mut buffer) {
            *shared_screen.lock().unwrap() += &String::from_utf8_lossy(&buffer[..length]);
        }
    });

    // Reading lasts until standard input is closed.
    wait_until("the step is drawn", || {
        screen.lock().unwrap().contains("reading")
    });
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(TABLE.as_bytes()).unwrap();
    drop(stdin);
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    assert_eq!(String::from_utf8(output.stdout).unwrap(), expected.stdout);
}

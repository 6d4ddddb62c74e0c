//! Runs a program so that no process that it starts outlives it.

use std::io;
use std::process::{ChildStdout, Command, ExitStatus};

use process_wrap::std::{ChildWrapper, CommandWrap};

/// A child process and its descendants. Dropping it kills all of them.
pub struct ProcessTree {
    child: Box<dyn ChildWrapper>,
    #[cfg(unix)]
    _group: unix::ProcessGroup,
}

impl ProcessTree {
    /// Spawns `command` in a new process group on Unix, and in a job object on Windows.
    pub fn spawn(command: Command) -> io::Result<Self> {
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        let group = unix::ProcessGroup::new(command.command_mut())?;
        #[cfg(windows)]
        command.wrap(process_wrap::std::JobObject);
        Ok(Self {
            child: command.spawn()?,
            #[cfg(unix)]
            _group: group,
        })
    }

    /// Takes the read end of the child's standard output, which must be piped.
    pub fn take_stdout(&mut self) -> ChildStdout {
        self.child.stdout().take().expect("stdout is piped")
    }

    /// Whether the child has exited; its descendants may still be running.
    pub fn has_exited(&mut self) -> io::Result<bool> {
        Ok(self.child.inner_mut().try_wait()?.is_some())
    }

    /// Waits for the child to exit, and then kills its descendants.
    pub fn wait(mut self) -> io::Result<ExitStatus> {
        self.child.inner_mut().wait()
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        // On Windows this terminates the job. On Unix it signals a PID, which may have been
        // reused once the child has been reaped.
        if cfg!(windows) || self.has_exited().is_ok_and(|has_exited| !has_exited) {
            drop(self.child.kill());
        }
    }
}

#[cfg(unix)]
mod unix {
    use std::io;
    use std::os::unix::process::CommandExt;
    use std::process::{Child, Command, Stdio};

    /// Blocks until standard input is closed, and then kills its own process group.
    const WATCHDOG_SCRIPT: &str = "trap '' HUP INT TERM; read line; kill -s KILL 0";

    /// A process group whose leader kills it when this value is dropped or this process ends.
    ///
    /// The leader watches a pipe, which the kernel closes even after SIGKILL. A signal handler
    /// could not cover that case, which is how a worker process ends at a timeout.
    pub struct ProcessGroup {
        watchdog: Child,
    }

    impl ProcessGroup {
        /// Creates a group, and configures `member` to join it when spawned.
        pub fn new(member: &mut Command) -> io::Result<Self> {
            let watchdog = Command::new("/bin/sh")
                .args(["-c", WATCHDOG_SCRIPT])
                .env_clear()
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .process_group(0)
                .spawn()?;
            member.process_group(watchdog.id().cast_signed());
            Ok(Self { watchdog })
        }
    }

    impl Drop for ProcessGroup {
        fn drop(&mut self) {
            // The member may have killed or stopped the watchdog, so the group is signalled here.
            // SAFETY: `killpg` accesses no memory. The unreaped leader keeps the ID reserved.
            unsafe { libc::killpg(self.watchdog.id().cast_signed(), libc::SIGKILL) };
            drop(self.watchdog.wait());
        }
    }
}

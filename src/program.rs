//! Identifies the running build of reprise, for cache keys and worker processes.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::sync::OnceLock;

static EMBEDDED_PROGRAM: OnceLock<Program> = OnceLock::new();

/// The location of this code, and the command that runs its command line in another process.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The executable or shared library that holds this code.
    pub code_path: PathBuf,
    /// The executable that starts the command line.
    pub executable: PathBuf,
    /// The arguments of `executable` that precede a subcommand.
    pub arguments: Vec<OsString>,
}

impl Program {
    /// Returns the program given to [`Self::register`], or else the process's executable.
    pub fn get() -> io::Result<Self> {
        if let Some(program) = EMBEDDED_PROGRAM.get() {
            return Ok(program.clone());
        }
        let executable = std::env::current_exe()?;
        Ok(Self {
            code_path: executable.clone(),
            executable,
            arguments: Vec::new(),
        })
    }

    /// Declares that this code is a library inside another executable, such as the Python
    /// interpreter. Only the first call has an effect.
    pub fn register(self) {
        EMBEDDED_PROGRAM.get_or_init(|| self);
    }
}

//! The log: a file a day in the data folder, at the level of the settings that were read last.

use std::{
    io::{self, Write},
    sync::LazyLock,
};

use parking_lot::Mutex;
use tracing::level_filters::LevelFilter;
use tracing_appender::rolling::{RollingFileAppender, Rotation};
use tracing_subscriber::{
    Layer, filter::dynamic_filter_fn, fmt::format::FmtSpan, layer::SubscriberExt,
    util::SubscriberInitExt,
};

use super::{LogLevel, stored};

const DAYS_KEPT: usize = 7;

static LEVEL: Mutex<LevelFilter> = Mutex::new(LevelFilter::WARN);

/// Opened by the first line, so that a quiet process makes no file.
static FILE: LazyLock<Mutex<Option<RollingFileAppender>>> = LazyLock::new(|| {
    let folder = super::data_dir().map(|folder| folder.join("logs"));
    let builder = RollingFileAppender::builder()
        .rotation(Rotation::DAILY)
        .filename_prefix("pairls")
        .filename_suffix("log")
        .max_log_files(DAYS_KEPT);
    let folder = folder.filter(|folder| stored::create_private_dir(folder).is_ok());
    Mutex::new(folder.and_then(|folder| builder.build(folder).ok()))
});

struct Writer;

pub(crate) fn start() {
    // Other crates' lines could hold a header or a body, and so a key.
    let filter = dynamic_filter_fn(|metadata, _| {
        metadata.target().starts_with("pairls") && *metadata.level() <= *LEVEL.lock()
    });
    let layer =
        tracing_subscriber::fmt::layer().with_writer(|| Writer).with_span_events(FmtSpan::CLOSE);
    tracing_subscriber::registry().with(layer.with_filter(filter)).init();
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        tracing::error!("{panic}");
        usual(panic);
    }));
}

pub(crate) fn set_level(level: LogLevel) {
    *LEVEL.lock() = match level {
        LogLevel::Off => LevelFilter::OFF,
        LogLevel::Error => LevelFilter::ERROR,
        LogLevel::Warn => LevelFilter::WARN,
        LogLevel::Info => LevelFilter::INFO,
        LogLevel::Debug => LevelFilter::DEBUG,
    };
}

impl Write for Writer {
    /// A full disk costs the line.
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        _ = FILE.lock().as_mut().map(|file| file.write_all(line));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

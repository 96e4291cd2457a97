//! What every cloud's payload has in common.

/// What a machine is given at launch.
pub trait Payload {
    /// The most bytes of boot data that the cloud takes, before base64.
    fn limit(&self) -> usize;

    /// The user data or custom data before base64, if the node needs any.
    fn boot_data(&self) -> Option<&[u8]>;

    /// Each part as a file's name and content. A pool's digest covers exactly these.
    fn files(&self) -> Vec<(&'static str, &[u8])>;
}

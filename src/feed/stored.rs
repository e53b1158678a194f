//! The stored form of a history.

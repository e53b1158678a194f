//! The recent commits of one graph.

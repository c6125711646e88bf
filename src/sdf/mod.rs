//! Shapes defined by signed distance fields.

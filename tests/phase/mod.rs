//! Tests of the `phase` module.

mod control;
mod control_model;
mod extension;
mod frame_order;
mod pipeline;
mod pipeline_access;
mod shutdown;
mod stock_parity;

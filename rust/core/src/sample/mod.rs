//! An image with its label, mask and boxes: geometry and feature layouts.

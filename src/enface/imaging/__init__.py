"""Reading photos, warps, lighting and optical flow."""

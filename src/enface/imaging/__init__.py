"""Reading and writing photos and video, and warps."""

"""The JIT decorators, the disk cache and the SIMD intrinsics. Nothing here imports a kernel."""

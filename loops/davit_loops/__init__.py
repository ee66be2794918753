"""Turns marked Fortran loops into launches of kernels. docs/architecture.md has the overview."""

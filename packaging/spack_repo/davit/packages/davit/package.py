"""Davit's recipe for Spack 1.0 or later."""

from pathlib import Path

from spack.package import conflicts, depends_on, requires, variant, version
from spack_repo.builtin.build_systems.autotools import AutotoolsPackage
from spack_repo.builtin.build_systems.cuda import CudaPackage
from spack_repo.builtin.build_systems.rocm import ROCmPackage


class Davit(AutotoolsPackage, CudaPackage, ROCmPackage):
    """GPU memory, kernels and communication for MPI solvers in Fortran and C."""

    # Davit has no public address, so Spack fetches from the clone that holds this file.
    git = Path(__file__).resolve().parents[5].as_uri()

    version("main", branch="main")

    variant("mpi", default=True, description="Build the MPI layer")
    variant("fortran", default=True, description="Build the Fortran modules")
    variant("loops", default=True, when="+fortran", description="Build davit-loops")
    variant("shared", default=True, description="Build shared libraries")
    variant("static", default=False, description="Build static libraries")

    requires("platform=linux", msg="Davit runs only on Linux")
    conflicts("~shared~static", msg="choose at least one kind of library")

    depends_on("c", type="build")
    depends_on("cxx", type="build")  # for nvcc, and the test of the headers
    depends_on("fortran", type="build", when="+fortran")
    depends_on("autoconf@2.69:", type="build")
    depends_on("automake@1.14:", type="build")
    depends_on("libtool", type="build")
    depends_on("m4", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("mpi@3:", when="+mpi")
    depends_on("python@3.10:", type=("build", "run"), when="+loops")
    depends_on("py-fparser@0.2:", type="build", when="+loops")  # davit-loops keeps a copy
    depends_on("cmocka", type="test")

    def configure_args(self) -> "list[str]":
        spec = self.spec
        args: list[str] = []
        for name in ("shared", "static", "fortran", "loops"):
            args += self.enable_or_disable(name)

        if spec.satisfies("+loops"):
            args.append(f"PYTHON={spec['python'].command.path}")

        args += self.with_or_without("mpi")
        if spec.satisfies("+mpi"):
            args.append(f"MPICC={spec['mpi'].mpicc}")
        if spec.satisfies("+mpi+fortran"):
            args.append(f"MPIFC={spec['mpi'].mpifc}")

        args += self.with_or_without("cuda", activation_value="prefix")
        if spec.satisfies("+cuda") and not spec.satisfies("cuda_arch=none"):
            args.append("--with-cuda-arch=" + ",".join(spec.variants["cuda_arch"].value))

        if spec.satisfies("+rocm"):
            args.append(f"--with-hip={spec['hip'].prefix}")
            args.append(f"HIPCC={spec['hip'].hipcc}")
            args.append("--with-hip-arch=" + ",".join(spec.variants["amdgpu_target"].value))
        else:
            args.append("--without-hip")
        return args

    @property
    def build_targets(self) -> "list[str]":
        # Davit compiles kernels while a program runs, and Spack's wrapper works only in a build.
        return [f"KERNEL_CC={self.compiler.cc}"]

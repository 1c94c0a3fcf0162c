"""A Spack recipe. It has not been tried; docs/install.md says how to use it."""

from spack.package import *
from spack_repo.builtin.build_systems.generic import Package


class Parcgns(Package):
    """Reads and writes CGNS meshes and solutions on any number of MPI ranks."""

    has_code = False

    license("MIT OR Apache-2.0")

    version("0.2.0")

    variant("int64", default=True, description="Give cgsize_t 64 bits")
    variant("fortran", default=True, description="Build the Fortran modules")

    depends_on("c", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("python@3.9:", type="build", when="+fortran")
    depends_on("rust@1.91:", type="build")
    depends_on("llvm+clang", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("mpi")
    depends_on("hdf5@1.10.7:+mpi+shared")
    conflicts("^hdf5@1.12.0")

    def setup_build_environment(self, env: EnvironmentModifications) -> None:
        env.set("HDF5_DIR", self.spec["hdf5"].prefix)
        env.set("MPICC", self.spec["mpi"].mpicc)
        env.set("LIBCLANG_PATH", self.spec["llvm"].prefix.lib)
        env.set("INDEX_BITS", "64" if self.spec.satisfies("+int64") else "32")
        env.set("FC", self.spec["mpi"].mpifc if self.spec.satisfies("+fortran") else "no")

    def install(self, spec: Spec, prefix: Prefix) -> None:
        Executable("scripts/install.sh")(prefix)

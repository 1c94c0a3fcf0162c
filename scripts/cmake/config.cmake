# parcgns, as the targets CGNS::cgns_shared and CGNS::cgns_static.
get_filename_component(_parcgns_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(_parcgns_mpi "")
if(@HAS_MPI@)
  include(CMakeFindDependencyMacro)
  find_dependency(MPI)
  if(TARGET MPI::MPI_C)
    set(_parcgns_mpi MPI::MPI_C)
  elseif(TARGET MPI::MPI_CXX)
    set(_parcgns_mpi MPI::MPI_CXX)
  else()
    set(_parcgns_mpi MPI::MPI_Fortran)
  endif()
endif()
separate_arguments(_parcgns_needed UNIX_COMMAND "@NEEDED@")

if(NOT TARGET CGNS::cgns_shared)
  add_library(CGNS::cgns_shared SHARED IMPORTED)
  set_target_properties(CGNS::cgns_shared PROPERTIES
    IMPORTED_LOCATION "${_parcgns_prefix}/lib/@SONAME@"
    INTERFACE_INCLUDE_DIRECTORIES "${_parcgns_prefix}/include"
    INTERFACE_LINK_LIBRARIES "${_parcgns_mpi}")
  add_library(CGNS::cgns_static STATIC IMPORTED)
  set_target_properties(CGNS::cgns_static PROPERTIES
    IMPORTED_LOCATION "${_parcgns_prefix}/lib/libcgns.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_parcgns_prefix}/include"
    INTERFACE_LINK_LIBRARIES "${_parcgns_needed};${_parcgns_mpi}")
endif()

if(ROSBENCH_PORTABLE_ROS)
  set(python ${ROSBENCH_PORTABLE_ROS}/bin/python)
else()
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  set(python ${Python3_EXECUTABLE})
endif()

# The probe's user cannot write bytecode, so a copy of the sources is compiled here.
set(program ${CMAKE_CURRENT_BINARY_DIR}/program)
add_custom_target(probe-rclpy ALL
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR} ${program}
  COMMAND ${python} -I -m compileall -q ${program}
  VERBATIM)

# add_launcher(NAME BINDINGS...): exec keeps the process id, which the harness measures.
function(add_launcher name)
  set(set_up "")
  foreach(bindings IN LISTS ARGN)
    add_dependencies(${name} ${bindings})
    foreach(path IN ITEMS PYTHONPATH LD_LIBRARY_PATH)
      get_target_property(folder ${bindings} ${path})
      string(APPEND set_up "export ${path}='${folder}'\"\${${path}:+:\$${path}}\"\n")
    endforeach()
  endforeach()
  file(GENERATE OUTPUT ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name}
       CONTENT "#!/bin/sh\n${set_up}exec '${python}' -s '${program}/main.py' \"$@\"\n"
       FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
                        GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
endfunction()

set(tf2 "")
if(ROSBENCH_PORTABLE_ROS)
  rosbench_add_portable_tf2()
  get_directory_property(includes DIRECTORY ../portable-tf2 DEFINITION python_includes)
  find_file(ROSBENCH_PYTHON_H Python.h PATHS ${includes} NO_DEFAULT_PATH)
  if(ROSBENCH_PYTHON_H)
    set(tf2 portable_tf2_bindings)
  endif()
endif()
add_launcher(probe-rclpy ${tf2})

if(ROSBENCH_CALLS)
  add_custom_target(probe-rclpy-calls ALL)
  add_dependencies(probe-rclpy-calls probe-rclpy)
  add_launcher(probe-rclpy-calls ${tf2} rosbench_call_bindings)
endif()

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

# add_launcher(NAME SET_UP): exec keeps the process id, which the harness measures.
function(add_launcher name set_up)
  file(GENERATE OUTPUT ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name}
       CONTENT "#!/bin/sh\n${set_up}exec '${python}' -s '${program}/main.py' \"$@\"\n"
       FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
                        GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
endfunction()

add_launcher(probe-rclpy "")

if(ROSBENCH_CALLS)
  add_custom_target(probe-rclpy-calls ALL)
  add_dependencies(probe-rclpy-calls probe-rclpy rosbench_call_bindings)
  set(set_up "")
  foreach(path IN ITEMS PYTHONPATH LD_LIBRARY_PATH)
    get_target_property(folder rosbench_call_bindings ${path})
    string(APPEND set_up "export ${path}='${folder}'\"\${${path}:+:\$${path}}\"\n")
  endforeach()
  add_launcher(probe-rclpy-calls "${set_up}")
endif()

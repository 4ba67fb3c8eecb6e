# On portable ROS, a stack that sends tf2_msgs calls this for the targets of portable-tf2.
function(rosbench_add_portable_tf2)
  if(NOT TARGET portable_tf2_types)
    add_subdirectory(${CMAKE_SOURCE_DIR}/portable-tf2 ${CMAKE_BINARY_DIR}/portable-tf2 EXCLUDE_FROM_ALL)
  endif()
endfunction()

# rosbench_export_interfaces(NAME), after the current project's interfaces are generated. It defines:
#   NAME_types     to link, for C++
#   NAME_bindings  to depend on, for Python. Its PYTHONPATH and LD_LIBRARY_PATH properties name the
#                  folders that an interpreter needs.
function(rosbench_export_interfaces name)
  # Each RMW opens its type support by name, which finds a library that is already loaded. A ROS
  # that was built without Fast DDS has none for it.
  add_library(${name}_types INTERFACE)
  target_link_libraries(${name}_types INTERFACE
                        ${PROJECT_NAME}__rosidl_typesupport_cpp
                        -Wl,--push-state,--no-as-needed
                        $<TARGET_NAME_IF_EXISTS:${PROJECT_NAME}__rosidl_typesupport_fastrtps_cpp>
                        ${PROJECT_NAME}__rosidl_typesupport_introspection_cpp
                        -Wl,--pop-state)

  add_custom_target(${name}_bindings)
  set_target_properties(${name}_bindings PROPERTIES
                        PYTHONPATH ${CMAKE_CURRENT_BINARY_DIR}/rosidl_generator_py
                        LD_LIBRARY_PATH ${CMAKE_CURRENT_BINARY_DIR})
  foreach(target IN ITEMS __rosidl_typesupport_c__pyext  # Humble's name for the next
                          _s__rosidl_typesupport_c
                          __rosidl_typesupport_fastrtps_c
                          __rosidl_typesupport_introspection_c)
    if(TARGET ${PROJECT_NAME}${target})
      add_dependencies(${name}_bindings ${PROJECT_NAME}${target})
    endif()
  endforeach()
endfunction()

# CMake finds ROS, and the go command does the rest. It knows what is stale, so it always runs.
rosbench_find_go()
set(ROSBENCH_ROS_DIGEST 0 CACHE STRING "Changes with ROS's headers")

add_library(go-headers INTERFACE)  # its include folders are those that cgo needs
set(folders "")    # of the libraries that the sources name
set(preloaded "")  # libraries that they do not name
set(generated "")
set(tags "")

# Go's cache does not watch the headers outside a package, so a digest stands for them.
set(digest ${ROSBENCH_ROS_DIGEST})
file(GLOB interfaces ../call-interfaces/srv/* ../portable-tf2/msg/*)
foreach(file IN LISTS interfaces)
  file(READ ${file} text)
  string(MD5 digest "${digest}${text}")
endforeach()

# For interfaces that this build generates. An RMW opens its type support by name, which finds a
# library that is already loaded.
macro(use_generated package)
  foreach(part IN ITEMS generator_c typesupport_c typesupport_fastrtps_c typesupport_introspection_c)
    if(TARGET ${package}__rosidl_${part})
      list(APPEND generated ${package}__rosidl_${part})
    endif()
  endforeach()
  target_link_libraries(go-headers INTERFACE ${package}__rosidl_generator_c)
endmacro()

if(ROSBENCH_PORTABLE_ROS)
  rosbench_add_portable_tf2()
  use_generated(tf2_msgs)
  set(tags tf2)
  set(folders ${ROSBENCH_PORTABLE_ROS}/lib)
  set(preloaded ${ROSBENCH_LIBPYTHON})  # this build of rcl loads Python type support
else()
  rosbench_find_ros(rcl REQUIRED)
  set(libraries rcl::rcl rcutils::rcutils rmw::rmw rosidl_runtime_c::rosidl_runtime_c)
  set(messages geometry_msgs nav_msgs sensor_msgs std_msgs)
  find_package(tf2_msgs QUIET)
  if(tf2_msgs_FOUND)
    list(APPEND messages tf2_msgs)
    set(tags tf2)
  endif()
  foreach(package IN LISTS messages)
    find_package(${package} REQUIRED)
    list(APPEND libraries ${package}::${package}__rosidl_generator_c)
  endforeach()
  target_link_libraries(go-headers INTERFACE ${libraries})
  list(TRANSFORM libraries REPLACE .+ "$<TARGET_FILE_DIR:\\0>" OUTPUT_VARIABLE folders)
endif()

# add_go_probe(NAME): from what has been gathered so far. The script go-NAME is the go command with
# the same settings, for `vet` and `test` too. Folders are given in the C compiler's own variables,
# which are no part of a key in Go's cache, so that another build folder finds its packages there.
function(add_go_probe name)
  foreach(target IN LISTS generated)
    list(APPEND folders $<TARGET_FILE_DIR:${target}>)
    list(APPEND preloaded $<TARGET_FILE:${target}> -Wl,-rpath,$<TARGET_FILE_DIR:${target}>)
  endforeach()
  set(includes "$<JOIN:$<TARGET_PROPERTY:go-headers,INTERFACE_INCLUDE_DIRECTORIES>,:>")
  list(JOIN folders : folders)
  list(JOIN tags , tags)
  foreach(words IN ITEMS preloaded ROSBENCH_GO_COMMAND)
    list(TRANSFORM ${words} REPLACE .+ "'\\0'")
    list(JOIN ${words} " " ${words})
  endforeach()
  file(READ go.sh.in script)
  string(CONFIGURE "${script}" script @ONLY)
  set(go ${CMAKE_CURRENT_BINARY_DIR}/go-${name})
  file(GENERATE OUTPUT ${go} CONTENT "${script}"
       FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ WORLD_READ)
  add_custom_target(${name} ALL
                    COMMAND ${go} build -o ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name}
                    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)
  if(generated)
    add_dependencies(${name} ${generated})
  endif()
endfunction()

add_go_probe(probe-go)
if(ROSBENCH_CALLS)
  use_generated(rosbench_calls)
  list(APPEND tags calls)
  add_go_probe(probe-go-calls)
  add_dependencies(probe-go-calls probe-go)  # most of its packages are then in the cache
endif()

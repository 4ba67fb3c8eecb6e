# The targets of rosidl_generate_interfaces, for portable ROS, which has the generators but no ament.
# It reads PROJECT_NAME, `interfaces` and `dependencies`.
set(python ${ROSBENCH_PORTABLE_ROS}/bin/python -I)
set(generated ${CMAKE_CURRENT_BINARY_DIR})

# Generating while configuring lets the targets below find their sources by pattern.
set(script ${CMAKE_CURRENT_LIST_DIR}/generate.py)
list(JOIN dependencies , needed)
foreach(input IN LISTS interfaces script)
  cmake_path(ABSOLUTE_PATH input)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${input})
  if(${input} IS_NEWER_THAN ${generated}/complete)
    execute_process(COMMAND ${python} ${script} ${PROJECT_NAME} ${generated} ${needed} ${interfaces}
                    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
                    OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
    file(TOUCH ${generated}/complete)
  endif()
endforeach()
add_custom_target(${PROJECT_NAME}__cpp)

file(GLOB includes LIST_DIRECTORIES true ${ROSBENCH_PORTABLE_ROS}/include/* ${generated}/rosidl_*)

# add_generated(TARGET KIND GENERATOR LIBRARIES...): also links the dependencies' code of GENERATOR.
function(add_generated target kind generator)
  file(GLOB_RECURSE sources ${generated}/${generator}/*.c ${generated}/${generator}/*.cpp)
  add_library(${target} ${kind} ${sources})
  target_compile_options(${target} PRIVATE -w)
  target_include_directories(${target} SYSTEM PUBLIC ${includes})
  target_link_directories(${target} PUBLIC ${ROSBENCH_PORTABLE_ROS}/lib)
  list(TRANSFORM dependencies APPEND __${generator} OUTPUT_VARIABLE theirs)
  target_link_libraries(${target} PUBLIC ${theirs} ${ARGN})
endfunction()

add_generated(${PROJECT_NAME}__rosidl_generator_c SHARED rosidl_generator_c rosidl_runtime_c rcutils)
foreach(language IN ITEMS c cpp)
  foreach(support IN ITEMS typesupport typesupport_fastrtps typesupport_introspection)
    set(generator rosidl_${support}_${language})
    add_generated(${PROJECT_NAME}__${generator} SHARED ${generator}
                  ${generator} ${PROJECT_NAME}__rosidl_generator_c)
  endforeach()
  set(serializer ${PROJECT_NAME}__rosidl_typesupport_fastrtps_${language})
  target_include_directories(${serializer} SYSTEM PRIVATE ${ROSBENCH_PORTABLE_ROS}/include)
  target_link_libraries(${serializer} PRIVATE fastcdr)
endforeach()

set(module ${PROJECT_NAME}_s__rosidl_typesupport_c)
add_generated(${module} MODULE rosidl_generator_py ${PROJECT_NAME}__rosidl_typesupport_c)
file(STRINGS ${generated}/python-includes.txt python_includes)
target_include_directories(${module} SYSTEM PRIVATE ${python_includes})
set_target_properties(${module} PROPERTIES PREFIX ""
                      LIBRARY_OUTPUT_DIRECTORY ${generated}/rosidl_generator_py/${PROJECT_NAME})

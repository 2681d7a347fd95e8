cmake_minimum_required(VERSION 3.16)
project(rosrobot C CXX)

find_package(rclcpp REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

add_executable(nodes nodes.cpp)
target_compile_features(nodes PRIVATE cxx_std_17)
target_compile_options(nodes PRIVATE -O1 -Wall)
target_link_libraries(nodes rclcpp::rclcpp ${sensor_msgs_TARGETS} ${std_msgs_TARGETS} ${CMAKE_DL_LIBS})

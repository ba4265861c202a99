cmake_minimum_required(VERSION 3.16)
project(ingest C)

find_package(oncewrite 0.1 REQUIRED)

add_executable(ingest ingest.c)
target_link_libraries(ingest oncewrite::oncewrite)

add_executable(ingest_static ingest.c)
target_link_libraries(ingest_static oncewrite::static)

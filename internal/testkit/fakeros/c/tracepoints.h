// Each tracepoint, with the dialect that brought it. Whoever includes this defines POINT, which takes its name, its
// parameters, and a format and values for those that are the same in every run.
#if DIALECT >= GALACTIC
POINT(rcl_node_init, (ptr node, ptr rmw, const char* name, const char* space), "%s %s", name, space)
POINT(rcl_publisher_init, (ptr handle, ptr node, ptr rmw, const char* topic, size_t depth), "%s %zu", topic, depth)
POINT(rcl_subscription_init, (ptr handle, ptr node, ptr rmw, const char* topic, size_t depth), "%s %zu", topic, depth)
POINT(rcl_timer_init, (ptr timer, int64_t period), "%lld", (long long)period)
POINT(rclcpp_subscription_init, (ptr handle, ptr object), "")
POINT(rclcpp_subscription_callback_added, (ptr object, ptr callback), "")
POINT(rclcpp_service_callback_added, (ptr service, ptr callback), "")
POINT(rclcpp_timer_callback_added, (ptr timer, ptr callback), "")
POINT(rclcpp_timer_link_node, (ptr timer, ptr node), "")
POINT(callback_start, (ptr callback, bool intra), "%d", intra)
POINT(callback_end, (ptr callback), "")
#endif

#if DIALECT >= HUMBLE
POINT(rmw_take, (ptr subscription, ptr message, int64_t source_time, bool taken), "%d", taken)
POINT(rclcpp_executor_get_next_ready, (void), "")
POINT(rclcpp_executor_wait_for_work, (int64_t timeout), "%lld", (long long)timeout)
#endif

#if DIALECT >= IRON
POINT(rclcpp_intra_publish, (ptr publisher, ptr message), "")
POINT(rclcpp_buffer_to_ipb, (ptr buffer, ptr ipb), "")
POINT(rclcpp_ring_buffer_enqueue, (ptr buffer, uint64_t index, uint64_t size, bool overwritten), "%d %d %d", (int)index,
      (int)size, overwritten)
POINT(rclcpp_ring_buffer_dequeue, (ptr buffer, uint64_t index, uint64_t size), "%d %d", (int)index, (int)size)
#endif

#if DIALECT >= JAZZY
POINT(rmw_publish, (ptr publisher, ptr message, int64_t source_time), "")
#elif DIALECT >= HUMBLE
POINT(rmw_publish, (ptr message), "")
#endif

#if DIALECT >= KILTED
POINT(rmw_take_request, (void), "")
#endif

#undef POINT

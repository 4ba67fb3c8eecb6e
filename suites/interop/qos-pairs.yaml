# yaml-language-server: $schema=../../results-schema/graph.schema.json
name: qos-pairs
description: A topic for each pairing of reliability and durability, under both histories.
# A name gives the publisher's QoS and then the subscription's: r is reliable, b best-effort,
# v volatile and t transient-local.
topics:
  rv_rv_last:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: reliable, durability: volatile, history: keep-last}}
  rv_rt_last:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: reliable, durability: volatile, history: keep-last}}
  rv_bv_last:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: reliable, durability: volatile, history: keep-last}}
  rv_bt_last:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: reliable, durability: volatile, history: keep-last}}
  rt_rv_last:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: reliable, durability: transient-local, history: keep-last}}
  rt_rt_last:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: reliable, durability: transient-local, history: keep-last}}
  rt_bv_last:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: reliable, durability: transient-local, history: keep-last}}
  rt_bt_last:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: reliable, durability: transient-local, history: keep-last}}
  bv_rv_last:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: best-effort, durability: volatile, history: keep-last}}
  bv_rt_last:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: best-effort, durability: volatile, history: keep-last}}
  bv_bv_last:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: best-effort, durability: volatile, history: keep-last}}
  bv_bt_last:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: best-effort, durability: volatile, history: keep-last}}
  bt_rv_last:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: best-effort, durability: transient-local, history: keep-last}}
  bt_rt_last:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: best-effort, durability: transient-local, history: keep-last}}
  bt_bv_last:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: best-effort, durability: transient-local, history: keep-last}}
  bt_bt_last:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: best-effort, durability: transient-local, history: keep-last}}
  rv_rv_all:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: reliable, durability: volatile, history: keep-all}}
  rv_rt_all:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: reliable, durability: volatile, history: keep-all}}
  rv_bv_all:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: reliable, durability: volatile, history: keep-all}}
  rv_bt_all:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: reliable, durability: volatile, history: keep-all}}
  rt_rv_all:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: reliable, durability: transient-local, history: keep-all}}
  rt_rt_all:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: reliable, durability: transient-local, history: keep-all}}
  rt_bv_all:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: reliable, durability: transient-local, history: keep-all}}
  rt_bt_all:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: reliable, durability: transient-local, history: keep-all}}
  bv_rv_all:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: best-effort, durability: volatile, history: keep-all}}
  bv_rt_all:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: best-effort, durability: volatile, history: keep-all}}
  bv_bv_all:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: best-effort, durability: volatile, history: keep-all}}
  bv_bt_all:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: best-effort, durability: volatile, history: keep-all}}
  bt_rv_all:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: best-effort, durability: transient-local, history: keep-all}}
  bt_rt_all:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: best-effort, durability: transient-local, history: keep-all}}
  bt_bv_all:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: best-effort, durability: transient-local, history: keep-all}}
  bt_bt_all:
    {type: sensor_msgs/Image, size_bytes: 777, verify: true, allow_incompatible: true,
     qos: {reliability: best-effort, durability: transient-local, history: keep-all}}
  last_all: {type: sensor_msgs/Image, size_bytes: 777, verify: true}
  all_last: {type: sensor_msgs/Image, size_bytes: 777, verify: true, qos: {history: keep-all}}
  imu: {type: sensor_msgs/Imu, verify: true}
nodes:
  talker:
    callbacks:
      - rate_hz: 10
        publish:
          [rv_rv_last, rv_rt_last, rv_bv_last, rv_bt_last, rt_rv_last, rt_rt_last, rt_bv_last,
           rt_bt_last, bv_rv_last, bv_rt_last, bv_bv_last, bv_bt_last, bt_rv_last, bt_rt_last,
           bt_bv_last, bt_bt_last, rv_rv_all, rv_rt_all, rv_bv_all, rv_bt_all, rt_rv_all, rt_rt_all,
           rt_bv_all, rt_bt_all, bv_rv_all, bv_rt_all, bv_bv_all, bv_bt_all, bt_rv_all, bt_rt_all,
           bt_bv_all, bt_bt_all, last_all, all_last, imu]
  listener:
    qos:
      rv_rt_last: {reliability: reliable, durability: transient-local, history: keep-last}
      rv_bv_last: {reliability: best-effort, durability: volatile, history: keep-last}
      rv_bt_last: {reliability: best-effort, durability: transient-local, history: keep-last}
      rt_rv_last: {reliability: reliable, durability: volatile, history: keep-last}
      rt_bv_last: {reliability: best-effort, durability: volatile, history: keep-last}
      rt_bt_last: {reliability: best-effort, durability: transient-local, history: keep-last}
      bv_rv_last: {reliability: reliable, durability: volatile, history: keep-last}
      bv_rt_last: {reliability: reliable, durability: transient-local, history: keep-last}
      bv_bt_last: {reliability: best-effort, durability: transient-local, history: keep-last}
      bt_rv_last: {reliability: reliable, durability: volatile, history: keep-last}
      bt_rt_last: {reliability: reliable, durability: transient-local, history: keep-last}
      bt_bv_last: {reliability: best-effort, durability: volatile, history: keep-last}
      rv_rt_all: {reliability: reliable, durability: transient-local, history: keep-all}
      rv_bv_all: {reliability: best-effort, durability: volatile, history: keep-all}
      rv_bt_all: {reliability: best-effort, durability: transient-local, history: keep-all}
      rt_rv_all: {reliability: reliable, durability: volatile, history: keep-all}
      rt_bv_all: {reliability: best-effort, durability: volatile, history: keep-all}
      rt_bt_all: {reliability: best-effort, durability: transient-local, history: keep-all}
      bv_rv_all: {reliability: reliable, durability: volatile, history: keep-all}
      bv_rt_all: {reliability: reliable, durability: transient-local, history: keep-all}
      bv_bt_all: {reliability: best-effort, durability: transient-local, history: keep-all}
      bt_rv_all: {reliability: reliable, durability: volatile, history: keep-all}
      bt_rt_all: {reliability: reliable, durability: transient-local, history: keep-all}
      bt_bv_all: {reliability: best-effort, durability: volatile, history: keep-all}
      last_all: {history: keep-all}
      all_last: {history: keep-last}
    callbacks:
      - {trigger: rv_rv_last}
      - {trigger: rv_rt_last}
      - {trigger: rv_bv_last}
      - {trigger: rv_bt_last}
      - {trigger: rt_rv_last}
      - {trigger: rt_rt_last}
      - {trigger: rt_bv_last}
      - {trigger: rt_bt_last}
      - {trigger: bv_rv_last}
      - {trigger: bv_rt_last}
      - {trigger: bv_bv_last}
      - {trigger: bv_bt_last}
      - {trigger: bt_rv_last}
      - {trigger: bt_rt_last}
      - {trigger: bt_bv_last}
      - {trigger: bt_bt_last}
      - {trigger: rv_rv_all}
      - {trigger: rv_rt_all}
      - {trigger: rv_bv_all}
      - {trigger: rv_bt_all}
      - {trigger: rt_rv_all}
      - {trigger: rt_rt_all}
      - {trigger: rt_bv_all}
      - {trigger: rt_bt_all}
      - {trigger: bv_rv_all}
      - {trigger: bv_rt_all}
      - {trigger: bv_bv_all}
      - {trigger: bv_bt_all}
      - {trigger: bt_rv_all}
      - {trigger: bt_rt_all}
      - {trigger: bt_bv_all}
      - {trigger: bt_bt_all}
      - {trigger: last_all}
      - {trigger: all_last}
      - {trigger: imu}
parameters:
  listener: nodes.listener.stack

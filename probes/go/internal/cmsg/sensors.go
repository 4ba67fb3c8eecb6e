package cmsg

/*
#cgo LDFLAGS: -lsensor_msgs__rosidl_generator_c -lsensor_msgs__rosidl_typesupport_c
#include <sensor_msgs/msg/compressed_image.h>
#include <sensor_msgs/msg/image.h>
#include <sensor_msgs/msg/imu.h>
#include <sensor_msgs/msg/joint_state.h>
#include <sensor_msgs/msg/laser_scan.h>
#include <sensor_msgs/msg/point_cloud2.h>
#include <sensor_msgs/msg/point_field.h>
*/
import "C"

import (
	"unsafe"

	"rosbench/probe/internal/msg"
)

// Imu is sensor_msgs/Imu.
func Imu() (unsafe.Pointer, Buffer[msg.Imu]) {
	support := C.rosidl_typesupport_c__get_message_type_support_handle__sensor_msgs__msg__Imu()
	return unsafe.Pointer(support), bind(C.sensor_msgs__msg__Imu__create(), storeImu, loadImu)
}

func storeImu(to *C.sensor_msgs__msg__Imu, from *msg.Imu) {
	storeHeader(&to.header, &from.Header)
	*same[msg.Quaternion](&to.orientation) = from.Orientation
	*same[[9]float64](&to.orientation_covariance) = from.OrientationCovariance
	*same[msg.Vector3](&to.angular_velocity) = from.AngularVelocity
	*same[[9]float64](&to.angular_velocity_covariance) = from.AngularVelocityCovariance
	*same[msg.Vector3](&to.linear_acceleration) = from.LinearAcceleration
	*same[[9]float64](&to.linear_acceleration_covariance) = from.LinearAccelerationCovariance
}

func loadImu(to *msg.Imu, from *C.sensor_msgs__msg__Imu) {
	loadHeader(&to.Header, &from.header)
	to.Orientation = *same[msg.Quaternion](&from.orientation)
	to.OrientationCovariance = *same[[9]float64](&from.orientation_covariance)
	to.AngularVelocity = *same[msg.Vector3](&from.angular_velocity)
	to.AngularVelocityCovariance = *same[[9]float64](&from.angular_velocity_covariance)
	to.LinearAcceleration = *same[msg.Vector3](&from.linear_acceleration)
	to.LinearAccelerationCovariance = *same[[9]float64](&from.linear_acceleration_covariance)
}

// Image is sensor_msgs/Image.
func Image() (unsafe.Pointer, Buffer[msg.Image]) {
	support := C.rosidl_typesupport_c__get_message_type_support_handle__sensor_msgs__msg__Image()
	return unsafe.Pointer(support), bind(C.sensor_msgs__msg__Image__create(), storeImage, loadImage)
}

func storeImage(to *C.sensor_msgs__msg__Image, from *msg.Image) {
	storeHeader(&to.header, &from.Header)
	to.height = C.uint32_t(from.Height)
	to.width = C.uint32_t(from.Width)
	storeString(&to.encoding, from.Encoding)
	to.is_bigendian = C.uint8_t(from.IsBigendian)
	to.step = C.uint32_t(from.Step)
	storeBytes(&to.data, from.Data)
}

func loadImage(to *msg.Image, from *C.sensor_msgs__msg__Image) {
	loadHeader(&to.Header, &from.header)
	to.Height = uint32(from.height)
	to.Width = uint32(from.width)
	loadString(&to.Encoding, &from.encoding)
	to.IsBigendian = uint8(from.is_bigendian)
	to.Step = uint32(from.step)
	loadArray(&to.Data, from.data.data, from.data.size)
}

// CompressedImage is sensor_msgs/CompressedImage.
func CompressedImage() (unsafe.Pointer, Buffer[msg.CompressedImage]) {
	support := C.rosidl_typesupport_c__get_message_type_support_handle__sensor_msgs__msg__CompressedImage()
	return unsafe.Pointer(support), bind(C.sensor_msgs__msg__CompressedImage__create(), storeCompressedImage, loadCompressedImage)
}

func storeCompressedImage(to *C.sensor_msgs__msg__CompressedImage, from *msg.CompressedImage) {
	storeHeader(&to.header, &from.Header)
	storeString(&to.format, from.Format)
	storeBytes(&to.data, from.Data)
}

func loadCompressedImage(to *msg.CompressedImage, from *C.sensor_msgs__msg__CompressedImage) {
	loadHeader(&to.Header, &from.header)
	loadString(&to.Format, &from.format)
	loadArray(&to.Data, from.data.data, from.data.size)
}

// PointCloud2 is sensor_msgs/PointCloud2.
func PointCloud2() (unsafe.Pointer, Buffer[msg.PointCloud2]) {
	support := C.rosidl_typesupport_c__get_message_type_support_handle__sensor_msgs__msg__PointCloud2()
	return unsafe.Pointer(support), bind(C.sensor_msgs__msg__PointCloud2__create(), storePointCloud2, loadPointCloud2)
}

func storePointCloud2(to *C.sensor_msgs__msg__PointCloud2, from *msg.PointCloud2) {
	storeHeader(&to.header, &from.Header)
	to.height = C.uint32_t(from.Height)
	to.width = C.uint32_t(from.Width)
	if int(to.fields.size) != len(from.Fields) {
		C.sensor_msgs__msg__PointField__Sequence__fini(&to.fields)
		must(C.sensor_msgs__msg__PointField__Sequence__init(&to.fields, C.size_t(len(from.Fields))))
	}
	storeEach(to.fields.data, from.Fields, storePointField)
	to.is_bigendian = C.bool(from.IsBigendian)
	to.point_step = C.uint32_t(from.PointStep)
	to.row_step = C.uint32_t(from.RowStep)
	storeBytes(&to.data, from.Data)
	to.is_dense = C.bool(from.IsDense)
}

func loadPointCloud2(to *msg.PointCloud2, from *C.sensor_msgs__msg__PointCloud2) {
	loadHeader(&to.Header, &from.header)
	to.Height = uint32(from.height)
	to.Width = uint32(from.width)
	loadEach(&to.Fields, from.fields.data, from.fields.size, loadPointField)
	to.IsBigendian = bool(from.is_bigendian)
	to.PointStep = uint32(from.point_step)
	to.RowStep = uint32(from.row_step)
	loadArray(&to.Data, from.data.data, from.data.size)
	to.IsDense = bool(from.is_dense)
}

func storePointField(to *C.sensor_msgs__msg__PointField, from *msg.PointField) {
	storeString(&to.name, from.Name)
	to.offset = C.uint32_t(from.Offset)
	to.datatype = C.uint8_t(from.Datatype)
	to.count = C.uint32_t(from.Count)
}

func loadPointField(to *msg.PointField, from *C.sensor_msgs__msg__PointField) {
	loadString(&to.Name, &from.name)
	to.Offset = uint32(from.offset)
	to.Datatype = uint8(from.datatype)
	to.Count = uint32(from.count)
}

// LaserScan is sensor_msgs/LaserScan.
func LaserScan() (unsafe.Pointer, Buffer[msg.LaserScan]) {
	support := C.rosidl_typesupport_c__get_message_type_support_handle__sensor_msgs__msg__LaserScan()
	return unsafe.Pointer(support), bind(C.sensor_msgs__msg__LaserScan__create(), storeLaserScan, loadLaserScan)
}

func storeLaserScan(to *C.sensor_msgs__msg__LaserScan, from *msg.LaserScan) {
	storeHeader(&to.header, &from.Header)
	to.angle_min = C.float(from.AngleMin)
	to.angle_max = C.float(from.AngleMax)
	to.angle_increment = C.float(from.AngleIncrement)
	to.time_increment = C.float(from.TimeIncrement)
	to.scan_time = C.float(from.ScanTime)
	to.range_min = C.float(from.RangeMin)
	to.range_max = C.float(from.RangeMax)
	storeFloats(&to.ranges, from.Ranges)
	storeFloats(&to.intensities, from.Intensities)
}

func loadLaserScan(to *msg.LaserScan, from *C.sensor_msgs__msg__LaserScan) {
	loadHeader(&to.Header, &from.header)
	to.AngleMin = float32(from.angle_min)
	to.AngleMax = float32(from.angle_max)
	to.AngleIncrement = float32(from.angle_increment)
	to.TimeIncrement = float32(from.time_increment)
	to.ScanTime = float32(from.scan_time)
	to.RangeMin = float32(from.range_min)
	to.RangeMax = float32(from.range_max)
	loadArray(&to.Ranges, from.ranges.data, from.ranges.size)
	loadArray(&to.Intensities, from.intensities.data, from.intensities.size)
}

// JointState is sensor_msgs/JointState.
func JointState() (unsafe.Pointer, Buffer[msg.JointState]) {
	support := C.rosidl_typesupport_c__get_message_type_support_handle__sensor_msgs__msg__JointState()
	return unsafe.Pointer(support), bind(C.sensor_msgs__msg__JointState__create(), storeJointState, loadJointState)
}

func storeJointState(to *C.sensor_msgs__msg__JointState, from *msg.JointState) {
	storeHeader(&to.header, &from.Header)
	storeStrings(&to.name, from.Name)
	storeDoubles(&to.position, from.Position)
	storeDoubles(&to.velocity, from.Velocity)
	storeDoubles(&to.effort, from.Effort)
}

func loadJointState(to *msg.JointState, from *C.sensor_msgs__msg__JointState) {
	loadHeader(&to.Header, &from.header)
	loadEach(&to.Name, from.name.data, from.name.size, loadString)
	loadArray(&to.Position, from.position.data, from.position.size)
	loadArray(&to.Velocity, from.velocity.data, from.velocity.size)
	loadArray(&to.Effort, from.effort.data, from.effort.size)
}

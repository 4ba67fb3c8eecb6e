// Package msg has the messages as a Go program sees them: plain structs on the Go heap.
// Each has every field of the ROS type of the same name.
package msg

// Resize gives a slice that length, in its own array if that has room. The contents are undefined.
func Resize[T any](slice *[]T, length int) []T {
	if cap(*slice) < length {
		*slice = make([]T, length)
	}
	*slice = (*slice)[:length]
	return *slice
}

// Of builtin_interfaces and std_msgs.
type (
	Time struct {
		Sec     int32
		Nanosec uint32
	}
	Header struct {
		Stamp   Time
		FrameID string
	}
	// String's text differs in every message, and a Go string could not be written again.
	String struct{ Data []byte }
)

// Of geometry_msgs and tf2_msgs.
type (
	Vector3    struct{ X, Y, Z float64 }
	Quaternion struct{ X, Y, Z, W float64 }
	Twist      struct{ Linear, Angular Vector3 }
	Pose       struct {
		Position    Vector3
		Orientation Quaternion
	}
	PoseStamped struct {
		Header Header
		Pose   Pose
	}
	TransformStamped struct {
		Header       Header
		ChildFrameID string
		Translation  Vector3
		Rotation     Quaternion
	}
	TFMessage struct{ Transforms []TransformStamped }
)

// Of nav_msgs.
type (
	Odometry struct {
		Header          Header
		ChildFrameID    string
		Pose            Pose
		PoseCovariance  [36]float64
		Twist           Twist
		TwistCovariance [36]float64
	}
	Path struct {
		Header Header
		Poses  []PoseStamped
	}
)

// Of sensor_msgs.
type (
	Imu struct {
		Header                       Header
		Orientation                  Quaternion
		OrientationCovariance        [9]float64
		AngularVelocity              Vector3
		AngularVelocityCovariance    [9]float64
		LinearAcceleration           Vector3
		LinearAccelerationCovariance [9]float64
	}
	Image struct {
		Header        Header
		Height, Width uint32
		Encoding      string
		IsBigendian   uint8
		Step          uint32
		Data          []byte
	}
	CompressedImage struct {
		Header Header
		Format string
		Data   []byte
	}
	PointField struct {
		Name     string
		Offset   uint32
		Datatype uint8
		Count    uint32
	}
	PointCloud2 struct {
		Header             Header
		Height, Width      uint32
		Fields             []PointField
		IsBigendian        bool
		PointStep, RowStep uint32
		Data               []byte
		IsDense            bool
	}
	LaserScan struct {
		Header                             Header
		AngleMin, AngleMax, AngleIncrement float32
		TimeIncrement, ScanTime            float32
		RangeMin, RangeMax                 float32
		Ranges, Intensities                []float32
	}
	JointState struct {
		Header                     Header
		Name                       []string
		Position, Velocity, Effort []float64
	}
)

// Of probes/call-interfaces.
type (
	AddTwoIntsRequest  struct{ A, B int64 }
	AddTwoIntsResponse struct{ Sum int64 }
	// Echo is both the request and the response.
	Echo struct {
		ID   uint64
		Data []byte
	}
)

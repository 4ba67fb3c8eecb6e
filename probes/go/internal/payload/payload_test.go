package payload

import (
	"bytes"
	"image/jpeg"
	"reflect"
	"testing"

	"rosbench/probe/internal/msg"
	"rosbench/probe/internal/table"
)

var id = table.NewID(3, 500)

func checkReuse[T any](t *testing.T, of func(*table.Topic) Content[T]) {
	content := of(&table.Topic{Bytes: 777})
	var fresh, used T
	content.Fill(&fresh, id)
	content.Fill(&used, id+12345)
	allocations := testing.AllocsPerRun(3, func() { content.Fill(&used, id) })
	if content.ID(&used) != id || allocations != 0 || !reflect.DeepEqual(fresh, used) {
		t.Errorf("%T: id %d, %v allocations, %+v", used, content.ID(&used), allocations, used)
	}
}

func TestAMessageThatIsFilledAgainIsLikeANewOneAndAllocatesNothing(t *testing.T) {
	checkReuse(t, Image)
	checkReuse(t, CompressedImage)
	checkReuse(t, PointCloud2)
	checkReuse(t, LaserScan)
	checkReuse(t, JointState)
	checkReuse(t, Imu)
	checkReuse(t, Odometry)
	checkReuse(t, Path)
	checkReuse(t, Twist)
	checkReuse(t, String)
	checkReuse(t, TFMessage)
}

func TestACompressedImageDecodes(t *testing.T) {
	var image msg.CompressedImage
	CompressedImage(&table.Topic{Bytes: 777}).Fill(&image, id)
	if picture, err := jpeg.Decode(bytes.NewReader(image.Data)); err != nil || picture.Bounds().Dx() != 16 {
		t.Error(err)
	}
}

func TestAVerifiedImageShowsAnyWrongByte(t *testing.T) {
	for _, size := range []int{1, 251, 252, 20000} {
		content := Image(&table.Topic{Verify: true, Bytes: size, Width: uint32(size), Height: 1})
		var image msg.Image
		content.Fill(&image, id)
		for index, found := range image.Data {
			if !content.Intact(&image) || found != byte((500+index)%251) {
				t.Fatalf("byte %d of %d is %d", index, size, found)
			}
			if image.Data[index]++; content.Intact(&image) {
				t.Fatalf("a change to byte %d of %d passed", index, size)
			}
			image.Data[index]--
		}
		if image.Data = image.Data[:size-1]; content.Intact(&image) {
			t.Errorf("a short image of %d passed", size)
		}
	}
}

func TestAVerifiedImuCountsThroughItsNumbers(t *testing.T) {
	content := Imu(&table.Topic{Verify: true})
	var imu msg.Imu
	content.Fill(&imu, id)
	if imu.Orientation.X != 500 || imu.LinearAccelerationCovariance[8] != 500+36.0/64 || !content.Intact(&imu) {
		t.Errorf("%+v", imu)
	}
	if imu.AngularVelocity.Y = 0; content.Intact(&imu) {
		t.Error("a change passed")
	}
}

#include "../frames.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <vector>

namespace rosbench {
namespace {

constexpr std::size_t kLarge = 3'000'001;

using Ids = std::vector<MessageId>;

struct Stream {
  Stream(std::size_t bytes, std::size_t depth) : bytes(bytes), writer(depth), reader(bytes) {
    std::array<int, 2> ends{};
    checked(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), "socketpair");
    out = Descriptor(ends[0]);
    in = Descriptor(ends[1]);
    const int room = 100'000;
    setsockopt(out.get(), SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
  }

  Progress write(MessageId id) {
    fill_frame(writable(frame, frame_bytes(bytes)), id);
    return writer.write(out.get(), frame);
  }

  Ids drain() {
    Ids ids;
    for (bool more = true; more;) {
      more = writer.flush(out.get()) == Progress::kBlocked;
      while (reader.read(in.get()) == Progress::kDone) {
        const Message message = reader.message();
        const auto* payload = static_cast<const std::uint8_t*>(message.buffer);
        EXPECT_EQ(static_cast<std::size_t>(std::count(payload, payload + bytes, kFillByte)), bytes);
        ids.push_back(message.id);
      }
    }
    return ids;
  }

  std::size_t bytes;
  Frame frame;
  FrameWriter writer;
  FrameReader reader;
  Descriptor out;
  Descriptor in;
};

TEST(Frames, EveryByteArrivesInOrder) {
  for (const std::size_t bytes : {std::size_t{1}, std::size_t{4096}, kLarge}) {
    Stream stream(bytes, 2);
    for (const MessageId id : {1, 2, 3}) {
      stream.write(id);
    }
    EXPECT_EQ(stream.drain(), (Ids{1, 2, 3}));
  }
}

TEST(Frames, AFullSocketKeepsTheFrameItBeganAndTheNewest) {
  Stream stream(kLarge, 2);
  for (MessageId id = 1; id <= 6; ++id) {
    EXPECT_EQ(stream.write(id), Progress::kBlocked);
  }
  EXPECT_EQ(stream.drain(), (Ids{1, 5, 6}));
}

TEST(Frames, AMessageThatIsKeptIsNotOverwritten) {
  Stream stream(1, 1);
  stream.write(1);
  stream.write(2);
  stream.reader.read(stream.in.get());
  const Message kept = stream.reader.message();
  stream.reader.read(stream.in.get());
  EXPECT_NE(stream.reader.message().buffer, kept.buffer);
}

TEST(Frames, AWriterThatDiesInMidFrameDeliversNothing) {
  Stream stream(kLarge, 1);
  stream.write(1);
  stream.out = Descriptor();
  EXPECT_EQ(stream.reader.read(stream.in.get()), Progress::kBlocked);
  EXPECT_EQ(stream.reader.read(stream.in.get()), Progress::kClosed);
}

TEST(Frames, AReaderThatDiesRaisesNoSignal) {
  Stream stream(1, 1);
  stream.in = Descriptor();
  EXPECT_EQ(stream.write(1), Progress::kClosed);
}

}  // namespace
}  // namespace rosbench

package dev.flushpoint.dataplane.linux;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.function.Consumer;

/** A netlink request under construction. */
public final class NetlinkMessage {
    public static final int ACK = 0x4;
    public static final int DUMP = 0x300;
    public static final int CREATE = 0x400;
    public static final int CREATE_ONLY = 0x600;
    public static final int APPEND = 0x800;

    static final int HEADER = 16;

    private static final int REQUEST = 0x1;
    private static final int NESTED = 0x8000;

    private ByteBuffer buffer = ByteBuffer.allocate(256).order(ByteOrder.nativeOrder());

    /** @param familyHeader the fixed header that the protocol puts before its attributes */
    public NetlinkMessage(int type, int flags, byte... familyHeader) {

        buffer.putInt(0)
                .putShort((short) type)
                .putShort((short) (flags | REQUEST))
                .putInt(0)
                .putInt(0)
                .put(familyHeader);
    }

    public NetlinkMessage bytes(int type, byte... value) {
        room(4 + value.length)
                .putShort((short) (4 + value.length))
                .putShort((short) type)
                .put(value);
        buffer.position(align(buffer.position()));
        return this;
    }

    /** Appends attributes that are encoded already. */
    public NetlinkMessage attributes(byte[] encoded) {
        room(encoded.length).put(encoded);
        return this;
    }

    private ByteBuffer room(int bytes) {
        if (buffer.remaining() < align(bytes)) {
            buffer = ByteBuffer.allocate(2 * buffer.position() + align(bytes))
                    .order(ByteOrder.nativeOrder())
                    .put(buffer.flip());
        }
        return buffer;
    }

    /** Encodes the attributes that are added to an empty message. */
    public static byte[] encode(Consumer<NetlinkMessage> content) {
        NetlinkMessage message = new NetlinkMessage(0, 0);
        content.accept(message);
        return Arrays.copyOfRange(message.buffer.array(), HEADER, message.buffer.position());
    }

    /** The kernel's number for an address family. */
    public static int code(IpFamily family) {
        return family == IpFamily.IPv4 ? 2 : 10;
    }

    public NetlinkMessage string(int type, String value) {
        return bytes(type, (value + '\0').getBytes(UTF_8));
    }

    public NetlinkMessage u16(int type, int value) {
        ByteBuffer bytes = ByteBuffer.allocate(2).order(ByteOrder.nativeOrder());
        return bytes(type, bytes.putShort((short) value).array());
    }

    public NetlinkMessage u32(int type, int... values) {
        ByteBuffer bytes = ByteBuffer.allocate(4 * values.length).order(ByteOrder.nativeOrder());
        bytes.asIntBuffer().put(values);
        return bytes(type, bytes.array());
    }

    public NetlinkMessage be16(int type, int value) {
        return bytes(type, ByteBuffer.allocate(2).putShort((short) value).array());
    }

    public NetlinkMessage be32(int type, long value) {
        return bytes(type, ByteBuffer.allocate(4).putInt((int) value).array());
    }

    public NetlinkMessage nest(int type, Consumer<NetlinkMessage> content) {
        int start = buffer.position();
        room(4).putShort((short) 0).putShort((short) (type | NESTED));
        content.accept(this);
        buffer.putShort(start, (short) (buffer.position() - start));
        return this;
    }

    public ByteBuffer finish(int sequence) {
        return buffer.putInt(0, buffer.position()).putInt(8, sequence).slice(0, buffer.position());
    }

    static int align(int length) {
        return (length + 3) & ~3;
    }
}

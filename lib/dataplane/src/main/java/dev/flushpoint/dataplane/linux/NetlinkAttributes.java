package dev.flushpoint.dataplane.linux;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntPredicate;

/** The attributes of a received netlink message. Anything malformed or missing is an error, never a default. */
public final class NetlinkAttributes {
    private static final int HEADER = 4;
    private static final int TYPE_MASK = 0x3fff;

    private final ByteBuffer all;

    public NetlinkAttributes(ByteBuffer bytes) {
        all = bytes.slice().order(ByteOrder.nativeOrder());
        for (int at = 0; at < all.limit(); at = next(at)) {
            int length = all.limit() - at < HEADER ? 0 : length(at);
            if (length < HEADER || length > all.limit() - at) {
                throw new SystemException("a netlink attribute is cut short");
            }
        }
    }

    public NetlinkAttributes(byte[] encoded) {
        this(ByteBuffer.wrap(encoded));
    }

    private int length(int at) {
        return Short.toUnsignedInt(all.getShort(at));
    }

    private int type(int at) {
        return all.getShort(at + 2) & TYPE_MASK;
    }

    private int next(int at) {
        return at + NetlinkMessage.align(length(at));
    }

    /** The attribute's offset, or -1. */
    private int find(int type) {
        for (int at = 0; at < all.limit(); at = next(at)) {
            if (type(at) == type) {
                return at;
            }
        }
        return -1;
    }

    private ByteBuffer valueAt(int at) {
        return all.slice(at + HEADER, length(at) - HEADER);
    }

    /** Every attribute's value, for a list whose elements all have the same type. */
    public List<ByteBuffer> values() {
        List<ByteBuffer> values = new ArrayList<>();
        for (int at = 0; at < all.limit(); at = next(at)) {
            values.add(valueAt(at));
        }
        return values;
    }

    /** The attributes of these types, encoded for {@link NetlinkMessage#attributes}. */
    public byte[] only(IntPredicate types) {
        byte[] encoded = new byte[NetlinkMessage.align(all.limit())];
        int size = 0;
        for (int at = 0; at < all.limit(); at = next(at)) {
            if (types.test(type(at))) {
                all.get(at, encoded, size, length(at));
                size += next(at) - at;
            }
        }
        return Arrays.copyOf(encoded, size);
    }

    /** All attributes, encoded, with another value for one of them. */
    public byte[] with(int type, byte[] value) {
        return NetlinkMessage.encode(
                message -> message.attributes(only(other -> other != type)).bytes(type, value));
    }

    public boolean has(int type) {
        return find(type) >= 0;
    }

    public NetlinkAttributes nested(int type) {
        return new NetlinkAttributes(value(type, 0));
    }

    public byte[] bytes(int type) {
        ByteBuffer value = value(type, 0);
        byte[] bytes = new byte[value.remaining()];
        value.get(0, bytes);
        return bytes;
    }

    public InetAddress address(int type) {
        return address(bytes(type));
    }

    public static InetAddress address(byte[] bytes) {
        try {
            return InetAddress.getByAddress(bytes);
        } catch (UnknownHostException e) {
            throw new SystemException("read an address of " + bytes.length + " bytes", e);
        }
    }

    public int u8(int type) {
        return Byte.toUnsignedInt(value(type, 1).get(0));
    }

    public String string(int type) {
        byte[] text = bytes(type);
        return new String(
                text, 0, text.length > 0 && text[text.length - 1] == 0 ? text.length - 1 : text.length, UTF_8);
    }

    /** Every attribute as a string, for a list whose elements all have the same type. */
    public List<String> strings() {
        return values().stream()
                .map(value -> UTF_8.decode(value).toString().replace("\0", ""))
                .toList();
    }

    /** For an attribute that the kernel leaves out when it has the default. */
    public int u32(int type, int absent) {
        return has(type) ? u32(type) : absent;
    }

    public int u16(int type) {
        return Short.toUnsignedInt(value(type, 2).order(ByteOrder.nativeOrder()).getShort(0));
    }

    public int u32(int type) {
        return value(type, 4).order(ByteOrder.nativeOrder()).getInt(0);
    }

    public long be64(int type) {
        return value(type, 8).getLong(0);
    }

    public int be16(int type) {
        return Short.toUnsignedInt(value(type, 2).getShort(0));
    }

    public long be32(int type) {
        return Integer.toUnsignedLong(value(type, 4).getInt(0));
    }

    private ByteBuffer value(int type, int size) {
        int at = find(type);
        if (at < 0 || length(at) - HEADER < size) {
            throw new SystemException("netlink attribute " + type + " is missing or too short");
        }
        return valueAt(at);
    }
}

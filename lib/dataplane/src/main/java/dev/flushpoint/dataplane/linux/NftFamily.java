package dev.flushpoint.dataplane.linux;

import com.google.common.collect.Maps;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The families of nftables tables, as {@code nft} names them. */
public enum NftFamily {
    inet(1),
    ip(2),
    arp(3),
    netdev(5),
    bridge(7),
    ip6(10);

    private static final Map<Integer, NftFamily> BY_CODE = Maps.uniqueIndex(List.of(values()), each -> each.code);

    private final int code;

    NftFamily(int code) {
        this.code = code;
    }

    public static NftFamily of(int code) {
        return Objects.requireNonNull(BY_CODE.get(code));
    }

    public static NftFamily of(IpFamily family) {
        return family == IpFamily.IPv4 ? ip : ip6;
    }

    /** An nftables request about this family. */
    NetlinkMessage request(int type, int flags) {
        return new NetlinkMessage(0xa00 | type, flags, new byte[] {(byte) code, 0, 0, 0});
    }
}

package dev.flushpoint.dataplane.linux;

import com.google.common.collect.ImmutableList;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Reads and writes nftables objects over netlink, those of iptables-nft too. Reading one chain takes microseconds,
 * where nft needs up to a second in a large table.
 */
public final class NftSocket implements AutoCloseable {
    public static final int TABLE_FLAGS = 2;
    public static final int RULE_HANDLE = 3;

    private static final int SUBSYSTEM = 10;
    private static final int BATCH_BEGIN = 0x10;
    private static final int BATCH_END = 0x11;
    private static final int GET_GENERATION = 16;
    private static final int GENERATION = 1;
    private static final int GET_OBJECT = 19;
    private static final int OBJECT_NAME = 2;
    private static final int OBJECT_TYPE = 3;
    private static final int CT_TIMEOUT = 7;
    private static final int NFGENMSG = 4;
    private static final int CHAIN_POLICY = 5;

    private final NetlinkSocket socket = new NetlinkSocket(NetlinkSocket.NETFILTER);

    /** The kinds of object, each with the numbers of its messages and of the attribute that names it. */
    public enum Kind {
        TABLE(0, 1),
        CHAIN(3, 3),
        /** Named by its chain. */
        RULE(6, 2),
        SET(9, 2),
        /** Named by its set. */
        ELEMENT(12, 2);

        private final int add;
        private final int name;

        Kind(int add, int name) {
            this.add = add;
            this.name = name;
        }

        public String nameIn(NetlinkAttributes object) {
            return object.string(name);
        }
    }

    /** One family's table. */
    public record Table(NftFamily family, String name) {
        public NetlinkMessage add(Kind kind, String object, int flags) {
            return message(kind.add, flags, kind, object);
        }

        public NetlinkMessage delete(Kind kind, String object) {
            return message(kind.add + 2, 0, kind, object);
        }

        /**
         * Names a rule in the same way for a trace and for a notification of its change.
         *
         * @param handle 0 for the chain's policy
         */
        public String ruleId(String chain, long handle) {
            return "%s %s %s%s".formatted(family, name, chain, handle == 0 ? "" : " handle " + handle);
        }

        private NetlinkMessage message(int type, int flags, Kind kind, String object) {
            NetlinkMessage message = message(type, flags);
            return kind == Kind.TABLE ? message : message.string(kind.name, object);
        }

        private NetlinkMessage message(int type, int flags) {
            return family.request(type, flags).string(Kind.TABLE.name, name);
        }
    }

    /** The number of the latest transaction, in any table. Each transaction adds one. */
    public long generation() {
        return request(new NetlinkMessage(SUBSYSTEM << 8 | GET_GENERATION, NetlinkMessage.ACK, new byte[NFGENMSG]))
                .getFirst()
                .be32(GENERATION);
    }

    /** A table, a chain or a set, without its content. */
    public Optional<NetlinkAttributes> get(Table table, Kind kind, String name) {
        return request(table.message(kind.add + 1, NetlinkMessage.ACK, kind, name)).stream()
                .findFirst();
    }

    /** A chain's rules, or the messages that hold a set's elements. Empty if there is no such chain or set, too. */
    public List<NetlinkAttributes> content(Table table, Kind kind, String name) {
        return request(table.message(kind.add + 1, NetlinkMessage.DUMP, kind, name));
    }

    /**
     * All of a table's chains, sets or rules.
     *
     * @return empty if there are more than {@code most}, or if a transaction came between the answer's parts, which can
     *     then lack any object
     */
    public Optional<List<NetlinkAttributes>> list(Table table, Kind kind, int most) {
        long before = generation();
        List<NetlinkAttributes> found = new ArrayList<>();
        // A list that is abandoned leaves its socket unusable.
        try (NetlinkSocket once = new NetlinkSocket(NetlinkSocket.NETFILTER)) {
            once.requestUntil(
                    table.message(kind.add + 1, NetlinkMessage.DUMP),
                    reply -> found.add(copy(reply)),
                    () -> found.size() > most);
        } catch (SystemException e) {
            if (e.errno() != SystemException.ENOENT) {
                throw e;
            }
        }
        boolean whole = found.size() <= most && generation() == before;
        // The kernel lists the chains of all tables.
        found.removeIf(object -> !Kind.TABLE.nameIn(object).equals(table.name));
        return whole ? Optional.of(found) : Optional.empty();
    }

    /** The chains of all of a family's tables. */
    public List<NetlinkAttributes> chains(NftFamily family) {
        return request(family.request(Kind.CHAIN.add + 1, NetlinkMessage.DUMP));
    }

    /** The conntrack timeout policies of all tables, each as {@code NAME in table TABLE}. */
    public List<String> conntrackTimeouts() {
        return request(new NetlinkMessage(SUBSYSTEM << 8 | GET_OBJECT, NetlinkMessage.DUMP, new byte[NFGENMSG]))
                .stream()
                .filter(object -> object.be32(OBJECT_TYPE) == CT_TIMEOUT)
                .map(object -> "%s in table %s".formatted(object.string(OBJECT_NAME), Kind.TABLE.nameIn(object)))
                .toList();
    }

    /** Whether the chain is there and has no rule. */
    public boolean isEmpty(Table table, String chain) {
        return content(table, Kind.RULE, chain).isEmpty()
                && get(table, Kind.CHAIN, chain).isPresent();
    }

    /** Whether the chain exists, and has the policy drop. */
    public boolean dropsByDefault(Table table, String chain) {
        return get(table, Kind.CHAIN, chain)
                .filter(found -> found.has(CHAIN_POLICY) && found.be32(CHAIN_POLICY) == 0)
                .isPresent();
    }

    private List<NetlinkAttributes> request(NetlinkMessage request) {
        List<NetlinkAttributes> found = new ArrayList<>();
        socket.request(request, reply -> found.add(copy(reply)), SystemException.ENOENT);
        return found;
    }

    private static NetlinkAttributes copy(ByteBuffer reply) {
        byte[] attributes = new byte[reply.remaining() - NFGENMSG];
        reply.get(NFGENMSG, attributes);
        return new NetlinkAttributes(attributes);
    }

    /** Applies the changes as one transaction. */
    public void commit(List<NetlinkMessage> changes) {
        var _ = commitAfter(0, changes);
    }

    /**
     * Applies the changes only if the latest transaction is still the given one. The kernel checks that under its lock.
     *
     * @return false if there has been another, and nothing was changed
     */
    public boolean commitAfter(long generation, List<NetlinkMessage> changes) {
        byte[] header = {0, 0, 0, SUBSYSTEM};
        try {
            socket.transaction(ImmutableList.<NetlinkMessage>builder()
                    .add(new NetlinkMessage(BATCH_BEGIN, 0, header).be32(GENERATION, generation))
                    .addAll(changes)
                    .add(new NetlinkMessage(BATCH_END, 0, header))
                    .build());
            return true;
        } catch (SystemException e) {
            if (e.errno() != SystemException.ERESTART) {
                throw e;
            }
            return false;
        }
    }

    /** The id by which notifications name this socket's transactions. */
    public int port() {
        return socket.port();
    }

    @Override
    public void close() {
        socket.close();
    }
}

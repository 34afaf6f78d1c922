package dev.flushpoint.dataplane;

import dev.flushpoint.dataplane.iptables.Iptables;
import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import dev.flushpoint.dataplane.linux.NetlinkSocket;
import java.nio.ByteBuffer;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** Reports each nftables transaction that changed Service rules. Writes by iptables-nft are included. */
public final class NftCommits implements NetlinkSocket.Subscriber {
    public static final int GROUP = 7;

    private static final int NFGENMSG = 4;
    private static final int NEWGEN = 15;
    private static final int TABLE = 1;
    private static final int RULE_CHAIN = 2;
    private static final int CHAIN_NAME = 3;
    private static final int RULE_EXPRESSIONS = 4;
    private static final int GEN_PID = 2;
    private static final int GEN_NAME = 3;
    private static final int NEWRULE = 6;
    private static final Pattern HOOK = Pattern.compile("KUBE-(SERVICES|POSTROUTING|FORWARD)");

    // The kernel has two message types for each removal: delete and destroy.
    private static final Set<Integer> TABLE_GONE = Set.of(2, 26);
    private static final Set<Integer> CHAIN_GONE = Set.of(5, 27);
    private static final Set<Integer> RULE_GONE = Set.of(8, 28);

    private final Consumer<Commit> commits;
    private boolean touched;

    /**
     * @param kernelPid the writer's id in the initial PID namespace
     * @param port the netlink port id of the writer's socket, which is usually the writer's id in its own PID namespace
     */
    public record Commit(String command, int kernelPid, int port) {}

    public NftCommits(Consumer<Commit> commits) {
        this.commits = commits;
    }

    @Override
    public void message(int type, int sender, ByteBuffer payload) {
        int event = type & 0xff;
        if (event != NEWGEN) {
            touched = touched || touches(event, new NetlinkAttributes(payload.position(NFGENMSG)));
        } else if (touched) {
            touched = false;
            NetlinkAttributes generation = new NetlinkAttributes(payload.position(NFGENMSG));
            commits.accept(new Commit(generation.string(GEN_NAME), (int) generation.be32(GEN_PID), sender));
        }
    }

    private static boolean touches(int event, NetlinkAttributes object) {
        String table = object.has(TABLE) ? object.string(TABLE) : "";
        if (!table.equals("nat") && !table.equals("filter")) {
            return table.equals("kube-proxy");
        }
        if (event == NEWRULE || RULE_GONE.contains(event)) {
            return Iptables.carriesServices(table, object.string(RULE_CHAIN))
                    || (object.has(RULE_EXPRESSIONS)
                            && HOOK.matcher(object.string(RULE_EXPRESSIONS)).find());
        }
        return TABLE_GONE.contains(event)
                || (CHAIN_GONE.contains(event) && Iptables.carriesServices(table, object.string(CHAIN_NAME)));
    }
}

package dev.flushpoint.dataplane;

import dev.flushpoint.dataplane.copy.ChangedObjects;
import dev.flushpoint.dataplane.copy.CopiedRule;
import dev.flushpoint.dataplane.iptables.Iptables;
import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import dev.flushpoint.dataplane.linux.NetlinkSocket;
import dev.flushpoint.dataplane.linux.NftFamily;
import dev.flushpoint.dataplane.linux.NftSocket;
import dev.flushpoint.dataplane.linux.NftSocket.Kind;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** Reports each nftables transaction, with its writer and what it changed. Writes by iptables-nft are included. */
public final class NftCommits implements NetlinkSocket.Subscriber {
    public static final int GROUP = 7;

    private static final int NFGENMSG = 4;
    private static final int NEWGEN = 15;
    private static final int GEN_ID = 1;
    private static final int GEN_PID = 2;
    private static final int GEN_NAME = 3;
    private static final int RULE_EXPRESSIONS = 4;
    private static final int MOST_RULES = 500;
    private static final int MOST_OTHER_CHAINS = 2_000;
    private static final Set<String> TABLES = Set.of("nat", "filter", "mangle", "kube-proxy");
    private static final Pattern HOOK =
            Pattern.compile("KUBE-((EXTERNAL-)?SERVICES|POSTROUTING|FORWARD|PROXY-FIREWALL)");

    /** The kinds in the order of their messages: three each to add, get and delete, and later one each to destroy. */
    private static final List<Kind> KINDS = List.of(Kind.TABLE, Kind.CHAIN, Kind.RULE, Kind.SET, Kind.ELEMENT);

    private static final int FIRST_DESTROY = 26;

    private final Consumer<Commit> commits;
    private boolean touched;
    private boolean added;
    private List<String> rules = new ArrayList<>();
    private Set<Chain> others = new HashSet<>();
    private ChangedObjects changes = new ChangedObjects();

    /** A chain of any owner. */
    public record Chain(NftSocket.Table table, String name) {}

    /**
     * @param kernelPid the writer's id in the initial PID namespace
     * @param port the netlink port id of the writer's socket, which is usually the writer's id in its own PID namespace
     * @param services whether it changed Service rules
     * @param onlyRemoves whether it added nothing to the Service rules, as a flush or a firewall's reload does
     * @param rules the ids of the first rules that it added or deleted, and of the policies that it set
     * @param others the first of other owners' chains from which it deleted rules
     * @param generation the transaction's number
     */
    public record Commit(
            String command,
            int kernelPid,
            int port,
            boolean services,
            boolean onlyRemoves,
            List<String> rules,
            Set<Chain> others,
            long generation,
            ChangedObjects changes) {}

    public NftCommits(Consumer<Commit> commits) {
        this.commits = commits;
    }

    @Override
    public void message(int type, int sender, ByteBuffer payload) {
        int event = type & 0xff;
        int family = payload.get(0);
        NetlinkAttributes object = new NetlinkAttributes(payload.position(NFGENMSG));
        if (event == NEWGEN) {
            commits.accept(new Commit(
                    object.string(GEN_NAME),
                    (int) object.be32(GEN_PID),
                    sender,
                    touched,
                    !added,
                    rules,
                    others,
                    object.be32(GEN_ID),
                    changes));
            touched = false;
            added = false;
            rules = new ArrayList<>();
            others = new HashSet<>();
            changes = new ChangedObjects();
        } else if (event < NEWGEN) {
            note(KINDS.get(event / 3), event % 3 == 0, NftFamily.of(family), object);
        } else if (event >= FIRST_DESTROY && event < FIRST_DESTROY + KINDS.size()) {
            note(KINDS.get(event - FIRST_DESTROY), false, NftFamily.of(family), object);
        }
    }

    private void note(Kind kind, boolean adds, NftFamily family, NetlinkAttributes object) {
        NftSocket.Table table = new NftSocket.Table(family, Kind.TABLE.nameIn(object));
        String name = kind.nameIn(object);
        boolean followed = (family == NftFamily.ip || family == NftFamily.ip6) && TABLES.contains(table.name());
        if (followed) {
            noteChange(kind, table, name);
        }
        boolean services = followed && touches(kind, adds, table.name(), name, object);
        touched |= services;
        added |= services && adds;
        if ((kind == Kind.RULE || kind == Kind.CHAIN) && rules.size() < MOST_RULES) {
            rules.add(table.ruleId(name, kind == Kind.RULE ? object.be64(NftSocket.RULE_HANDLE) : 0));
        }
        if (kind == Kind.RULE && !adds && !services && others.size() < MOST_OTHER_CHAINS) {
            others.add(new Chain(table, name));
        }
    }

    private void noteChange(Kind kind, NftSocket.Table table, String name) {
        if (kind == Kind.TABLE) {
            changes.addWhole(table);
        } else if (kind == Kind.CHAIN || kind == Kind.RULE) {
            changes.addChain(table, name);
        } else if (!CopiedRule.isAnonymous(name)) {
            changes.addSet(table, name);
        }
    }

    private static boolean touches(Kind kind, boolean adds, String table, String name, NetlinkAttributes object) {
        if (!table.equals("nat") && !table.equals("filter")) {
            return table.equals("kube-proxy");
        }
        return switch (kind) {
            case RULE ->
                Iptables.carriesServices(table, name)
                        || (object.has(RULE_EXPRESSIONS)
                                && HOOK.matcher(object.string(RULE_EXPRESSIONS)).find());
            case CHAIN -> !adds && Iptables.carriesServices(table, name);
            case TABLE -> !adds;
            case SET, ELEMENT -> false;
        };
    }
}

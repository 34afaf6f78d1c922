package dev.flushpoint.dataplane.copy;

import com.google.common.collect.Iterables;
import com.google.common.collect.Streams;
import dev.flushpoint.dataplane.linux.NetlinkMessage;
import dev.flushpoint.dataplane.linux.NetlinkSocket;
import dev.flushpoint.dataplane.linux.NetworkNamespace;
import dev.flushpoint.dataplane.linux.NftSocket;
import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.linux.Tools;
import dev.flushpoint.dataplane.rules.RuleParseException;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/**
 * Turns copied rules into text. It writes them into a network namespace of its own, which has no interface, and has
 * kube-proxy's tool list them there. In the node's namespace the tool would load the whole table to list one rule.
 */
public final class ScratchNamespace implements AutoCloseable {
    /** The chain that holds the rules to be listed. */
    public static final String CHAIN = "RULES";

    /** nft's time and memory grow faster than the table. */
    private static final int RULES_AT_ONCE = 5_000;

    private static final int NEW_NFACCT = 0x700;

    private final NetworkNamespace namespace = NetworkNamespace.create();
    private final NftSocket kernel = namespace.call(NftSocket::new);
    private final NetlinkSocket counters = namespace.call(() -> new NetlinkSocket(NetlinkSocket.NETFILTER));
    private final Tools tools;

    ScratchNamespace(Tools tools) {
        this.tools = tools.in(namespace);
    }

    /**
     * Lists the rules that have no text yet, some at a time.
     *
     * @param listing gives the lines of {@link #CHAIN}
     * @param texts receives each rule's line
     */
    public <T> void listRules(
            CopiedTable table,
            Collection<List<CopiedRule>> chains,
            Function<Tools, List<T>> listing,
            Map<CopiedRule, T> texts) {
        Set<CopiedRule> rules = new LinkedHashSet<>();
        chains.forEach(chain -> Iterables.addAll(rules, Iterables.filter(chain, rule -> !texts.containsKey(rule))));
        for (List<CopiedRule> some : Iterables.partition(rules, RULES_AT_ONCE)) {
            TableWriter writer = new TableWriter(CopiedTable.absent(table.id()), table);
            some.forEach(rule -> writer.append(CHAIN, rule));
            some.stream()
                    .flatMap(CopiedRule::counters)
                    .forEach(name -> counters.change(
                            new NetlinkMessage(NEW_NFACCT, NetlinkMessage.ACK | NetlinkMessage.CREATE_ONLY, new byte[4])
                                    .bytes(1, name),
                            SystemException.EEXIST));
            List<T> lines = list(table.id(), writer, listing);
            if (lines.size() != some.size()) {
                throw new RuleParseException(some.size() + " rules", lines.size() + " rules");
            }
            Streams.forEachPair(some.stream(), lines.stream(), texts::put);
        }
    }

    /** Lists the table with these sets, and with the chains that have a declaration. No chain has its rules. */
    public <T> T listDeclarations(CopiedTable table, Collection<String> sets, Function<Tools, T> listing) {
        TableWriter writer = new TableWriter(CopiedTable.absent(table.id()), table);
        writer.requireTable();
        table.chainDeclarations().keySet().forEach(writer::requireChain);
        sets.forEach(writer::requireSet);
        return list(table.id(), writer, listing);
    }

    private <T> T list(NftSocket.Table table, TableWriter writer, Function<Tools, T> listing) {
        kernel.commit(writer.messages());
        try {
            return listing.apply(tools);
        } finally {
            kernel.commit(List.of(table.delete(NftSocket.Kind.TABLE, table.name())));
        }
    }

    @Override
    public void close() {
        kernel.close();
        counters.close();
        namespace.close();
    }
}

package dev.flushpoint.dataplane.trace;

import com.google.common.collect.Iterables;
import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import dev.flushpoint.dataplane.linux.NetworkNamespace;
import dev.flushpoint.dataplane.linux.NftFamily;
import dev.flushpoint.dataplane.linux.NftSocket;
import dev.flushpoint.dataplane.linux.NftSocket.Kind;
import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.linux.Tools;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Turns a trace's handles into the rules' text. It only reads. */
public final class RuleLookup {
    /** nft parses its arguments as a script, so a name with any other character is never passed to it. */
    static final String PLAIN_NAME = "[A-Za-z_][\\w./-]*";

    private final NetworkNamespace namespace;
    private final Tools tools;
    private final Map<List<Object>, FoundRule> found = new HashMap<>();

    /** @param tools run in the namespace */
    public RuleLookup(NetworkNamespace namespace, Tools tools) {
        this.namespace = namespace;
        this.tools = tools;
    }

    public FoundRule of(TraceEvent event) {
        return found.computeIfAbsent(
                List.of(event.family(), event.table(), event.chain(), event.handle()),
                _ -> asIptables(event)
                        .orElseGet(() -> asNftables(event))
                        .withId(tableOf(event).ruleId(event.chain(), event.handle())));
    }

    /** The text of each rule in a chain of this rule's table. Empty if it cannot be read. */
    public List<String> chainBeside(FoundRule rule, String chain) {
        if (!chain.matches(PLAIN_NAME) || !rule.editable()) {
            return List.of();
        }
        String start = rule.nft() ? "\t\t" : "-A " + chain + " ";
        Stream<String> lines = rule.nft()
                ? listing(tools, "nft", "--stateless", "list chain " + rule.table() + " " + chain)
                : listing(tools, rule.store(), "-t", rule.table(), "-S", chain);
        return lines.filter(line -> line.startsWith(start))
                .map(line -> line.substring(start.length()).strip())
                .toList();
    }

    private Optional<FoundRule> asIptables(TraceEvent event) {
        boolean family = event.family() == NftFamily.ip || event.family() == NftFamily.ip6;
        if (!family
                || !FoundRule.IPTABLES_TABLES.contains(event.table())
                || !event.chain().matches(PLAIN_NAME)) {
            return Optional.empty();
        }
        String store = event.family() == NftFamily.ip ? "iptables-nft" : "ip6tables-nft";
        if (event.handle() == 0) {
            return Optional.of(FoundRule.iptables(store, event.table(), event.chain(), null, 0))
                    .filter(FoundRule::inBuiltInChain);
        }
        // iptables knows a rule by its position. If the chain changes meanwhile, the text could be another rule's.
        int position = position(event);
        String start = "-A " + event.chain() + " ";
        return listing(tools, store, "-t", event.table(), "-S", event.chain(), Integer.toString(position))
                .filter(line -> line.startsWith(start) && position(event) == position)
                .map(line -> FoundRule.iptables(
                        store, event.table(), event.chain(), line.substring(start.length()), position))
                .findFirst();
    }

    private static NftSocket.Table tableOf(TraceEvent event) {
        return new NftSocket.Table(event.family(), event.table());
    }

    /** Counted from 1; 0 if the rule is gone. */
    private int position(TraceEvent event) {
        try (NftSocket kernel = namespace.call(NftSocket::new)) {
            List<NetlinkAttributes> rules = kernel.content(tableOf(event), Kind.RULE, event.chain());
            return Iterables.indexOf(rules, rule -> rule.be64(NftSocket.RULE_HANDLE) == event.handle()) + 1;
        }
    }

    private FoundRule asNftables(TraceEvent event) {
        String table = event.family() + " " + event.table();
        boolean plain = event.table().matches(PLAIN_NAME) && event.chain().matches(PLAIN_NAME);
        boolean editable = plain;
        String text = null;
        if (event.handle() != 0) {
            String handle = "handle " + event.handle();
            Optional<String> read = Optional.of("list chain " + table + " " + event.chain()).filter(_ -> plain).stream()
                    .flatMap(command -> listing(tools, "nft", "--handle", "--stateless", command))
                    .filter(line -> line.startsWith("\t\t") && line.endsWith(" # " + handle))
                    .map(line -> line.substring(0, line.lastIndexOf(" # ")).strip())
                    .findFirst();
            text = read.orElse(handle);
            editable = read.isPresent();
        }
        return new FoundRule(
                FoundRule.NFT, table, event.chain(), text, event.handle(), editable && !owned(event), null);
    }

    /** Whether the table belongs to one program's socket, as firewalld's does from 2.2, so that no other may write. */
    private boolean owned(TraceEvent event) {
        try (NftSocket kernel = namespace.call(NftSocket::new)) {
            return kernel.get(tableOf(event), Kind.TABLE, event.table())
                    .filter(table -> (table.be32(NftSocket.TABLE_FLAGS) & TraceTable.OWNER_FLAG) != 0)
                    .isPresent();
        }
    }

    /** The tool's lines, or none if it is missing or fails. */
    static Stream<String> listing(Tools tools, String... command) {
        try {
            return tools.run(command).lines();
        } catch (SystemException unavailable) {
            return Stream.empty();
        }
    }
}

package dev.flushpoint.dataplane.iptables;

import com.google.common.collect.Maps;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.linux.TableFingerprints;
import dev.flushpoint.dataplane.linux.Tools;
import dev.flushpoint.dataplane.rules.Dataplane;
import dev.flushpoint.dataplane.rules.RuleChange;
import dev.flushpoint.dataplane.rules.RuleParseException;
import dev.flushpoint.dataplane.rules.Snapshot;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** kube-proxy's iptables rules for one family. */
public record Iptables(Tools tools, IpFamily family, Iptables.Backend backend) implements Dataplane {
    /** mangle is written last, because kube-proxy polls the canary chain in that table. */
    static final List<String> TABLES = List.of("nat", "filter", "mangle");

    /** The kernel interface that the iptables tools write to. */
    public enum Backend {
        nft,
        legacy
    }

    /** Whether a chain is kube-proxy's and carries traffic. */
    public static boolean carriesServices(String table, String chain) {
        return !chain.equals(Ownership.CANARY) && Ownership.owned(new Table(table, Map.of()), chain);
    }

    /** Whether this backend holds Service rules. False if the backend's tool is missing. */
    public boolean holdsServices() {

        try {
            // Naming a table to the legacy tool would create the table.
            return (backend == Backend.nft || TableFingerprints.legacyTableExists(family, "nat"))
                    && tools.run(tool("-" + backend + "-save"), "-t", "nat").contains("\n-A KUBE-SERVICES ");
        } catch (SystemException unavailable) {
            return false;
        }
    }

    @Override
    public Snapshot read() {
        return new IptablesSnapshot(this, Maps.toMap(TABLES, this::read));
    }

    @Override
    public String dump() {
        return TABLES.stream().map(this::dump).collect(Collectors.joining());
    }

    @Override
    public IptablesSnapshot load(String text) {
        return new IptablesSnapshot(this, Table.parse(text));
    }

    private String dump(String table) {
        return tools.run(tool("-save"), "-t", table);
    }

    /** The nft backend's iptables-save loads every table to print one. The legacy backend's -S needs the lock. */
    Table read(String table) {
        if (backend == Backend.nft) {
            return Table.parseListing(table, tools.run(tool(""), "-t", table, "-S"));
        }
        String dump = dump(table);
        return Optional.ofNullable(Table.parse(dump).get(table))
                .orElseThrow(() -> new RuleParseException("the " + table + " table", dump));
    }

    RuleChange edit(Table from, Table to) {
        RestoreScript script = new RestoreScript(from, to);
        List<String> command = List.of(tool("-restore"), "--wait=5", "--noflush");
        return script.isEmpty()
                ? RuleChange.NONE
                : RuleChange.of(script.summary(family), () -> tools.run(command, script.text(backend)));
    }

    private String tool(String suffix) {
        return (family == IpFamily.IPv4 ? "iptables" : "ip6tables") + suffix;
    }
}

package dev.flushpoint.dataplane.nftables;

import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.linux.Tools;
import dev.flushpoint.dataplane.rules.Dataplane;
import dev.flushpoint.dataplane.rules.RuleChange;
import dev.flushpoint.dataplane.rules.Snapshot;
import java.util.List;

/** kube-proxy's nftables table for one family. No other table is ever listed or named (kubernetes#136786). */
public record Nftables(Tools tools, IpFamily family) implements Dataplane {
    @Override
    public Snapshot read() {
        return load(dump());
    }

    @Override
    public Snapshot load(String text) {
        return new NftablesSnapshot(this, text, NftTable.parse(text));
    }

    /** Whether kube-proxy's table is there. False where there is no nft. */
    public boolean exists() {
        try {
            return !dump().isEmpty();
        } catch (SystemException unavailable) {
            return false;
        }
    }

    /** The table's text, or an empty string if there is no table. */
    String dump() {
        try {
            return tools.run("nft", "--stateless", "list table " + table());
        } catch (SystemException e) {
            if (e.errno() == 0 && String.valueOf(e.getMessage()).contains("Error: No such file or directory")) {
                return "";
            }
            throw e;
        }
    }

    public String table() {
        return (family == IpFamily.IPv4 ? "ip" : "ip6") + " kube-proxy";
    }

    /** One transaction. */
    RuleChange edit(String what, String script) {
        return script.isEmpty()
                ? RuleChange.NONE
                : RuleChange.of(what + " in table " + table(), () -> tools.run(List.of("nft", "-f", "-"), script));
    }
}

package dev.flushpoint.dataplane.iptables;

import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.RuleChange;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.Collectors;

/**
 * The input for {@code iptables-restore --noflush} that turns one state of a table into another. It writes only
 * kube-proxy's chains and hooks: a foreign rule that went through a dump could come back changed (kubernetes#112477).
 */
final class RestoreScript {
    private static final int MANY_CHAINS = 200;

    private final Table from;
    private final Table to;
    private final StringBuilder declarations = new StringBuilder();
    private final StringBuilder commands = new StringBuilder();
    private int written;
    private long rules;
    private long chains;

    RestoreScript(Table from, Table to) {
        this.from = from;
        this.to = to;
        to.chains().forEach((chain, wanted) -> {
            if (Table.builtIn(chain)) {
                moveHooks(chain);
            } else if (!wanted.equals(from.chains().get(chain))) {
                write(chain);
            }
        });
        for (String chain : from.chains().keySet()) {
            if (!to.chains().containsKey(chain)) {
                write(chain);
                commands.append("-X ").append(chain).append('\n');
            }
        }
    }

    /** Writes a whole chain. The declaration creates the chain, or empties an existing chain. */
    private void write(String chain) {
        if (!Ownership.owned(from, chain)) {
            throw new IllegalStateException("Refusing to write " + chain + ", which is not kube-proxy's");
        }
        declarations.append(':').append(chain).append(" - [0:0]\n");
        to.rules(chain).forEach(rule -> commands.append("-A " + chain + " " + rule.text() + "\n"));
        written++;
        rules += Math.abs(to.rules(chain).size() - from.rules(chain).size());
        chains += from.chains().containsKey(chain) == to.chains().containsKey(chain) ? 0 : 1;
    }

    private void moveHooks(String chain) {
        List<Rule> wanted = to.rules(chain);
        if (wanted.equals(from.rules(chain))) {
            return;
        }
        for (Rule rule : from.rules(chain)) {
            if (Ownership.hook(from, rule)) {
                commands.append("-D " + chain + " " + rule.text() + "\n");
            }
        }
        for (int i = 0; i < wanted.size(); i++) {
            if (Ownership.hook(to, wanted.get(i))) {
                commands.append(
                        "-I " + chain + " " + (i + 1) + " " + wanted.get(i).text() + "\n");
            }
        }
        rules += Math.abs(wanted.size() - from.rules(chain).size());
    }

    boolean isEmpty() {
        return declarations.isEmpty() && commands.isEmpty();
    }

    String summary(IpFamily family) {
        StringJoiner what = new StringJoiner(" and ");
        if (rules > 0 || chains == 0) {
            what.add(RuleChange.count(rules, "rule"));
        }
        if (chains > 0) {
            what.add(RuleChange.count(chains, "chain"));
        }
        return what + " in the " + family + " " + to.name() + " table";
    }

    /**
     * iptables-nft creates a built-in chain for its first rule, but not after -S. So those that may be missing are
     * declared. Only the nat table has many chains, and its policy is always ACCEPT.
     */
    private String emptyBuiltIns() {
        return to.chains().keySet().stream()
                .filter(chain -> to.name().equals("nat") && Table.builtIn(chain))
                .filter(chain -> from.rules(chain).isEmpty() && !to.rules(chain).isEmpty())
                .map(chain -> ":" + chain + " ACCEPT [0:0]\n")
                .collect(Collectors.joining());
    }

    String text(Iptables.Backend backend) {
        // After -S, iptables-nft loads the table once and not once per chain: ten times faster at scale.
        String preload = backend == Iptables.Backend.nft && written > MANY_CHAINS ? emptyBuiltIns() + "-S\n" : "";
        return "*" + to.name() + "\n" + preload + declarations + commands + "COMMIT\n";
    }
}

package dev.flushpoint.dataplane.kernel;

import dev.flushpoint.dataplane.Captured;
import dev.flushpoint.dataplane.iptables.Iptables;
import dev.flushpoint.dataplane.iptables.IptablesMode;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.NetworkNamespace;
import dev.flushpoint.dataplane.linux.Tools;
import dev.flushpoint.dataplane.nftables.NftablesMode;
import dev.flushpoint.dataplane.rules.Dataplane;
import dev.flushpoint.dataplane.rules.ProxyMode;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The places where kube-proxy keeps IPv4 rules. Each is loaded and listed without the code under test. */
enum RuleStore {
    IPTABLES_NFT(Iptables.Backend.nft),
    IPTABLES_LEGACY(Iptables.Backend.legacy),
    NFTABLES(null);

    private static final Tools TOOLS = TestNamespace.tools();
    private static final String FOREIGN_TABLE = """
            table ip foreign {
                chain CNI-MASQ {
                    type nat hook postrouting priority 100
                    ip saddr 198.18.128.0/17 masquerade comment "CNI-MASQ"
                }
            }
            """;

    private final Iptables.Backend backend;

    RuleStore(Iptables.Backend backend) {
        this.backend = backend;
    }

    Dataplane open() {
        return open(_ -> {});
    }

    /** @param afterCommand receives each command that the code under test has run in the test's namespace */
    Dataplane open(Consumer<String> afterCommand) {
        return mode(tools(afterCommand)).open(IpFamily.IPv4);
    }

    ProxyMode mode(Tools tools) {
        return this == NFTABLES ? new NftablesMode(tools) : new IptablesMode(tools, backend);
    }

    Tools tools(Consumer<String> afterCommand) {
        return tools(afterCommand, _ -> {});
    }

    Tools tools(Consumer<String> afterCommand, Consumer<List<String>> inAnotherNamespace) {
        return new Tools() {
            @Override
            public String run(List<String> command, String input) {
                String output = runOnBackend(command, input);
                afterCommand.accept(String.join(" ", command));
                return output;
            }

            @Override
            public Tools in(NetworkNamespace network) {
                return (command, input) -> {
                    inAnotherNamespace.accept(command);
                    return TOOLS.in(network).run(onBackend(command), input);
                };
            }
        };
    }

    /** Runs a shell script, in which iptables is this store's backend. */
    String run(String script) {
        return TOOLS.run(List.of("sh", "-e"), script.replaceFirst("^iptables", "iptables-" + backend));
    }

    private String runOnBackend(List<String> command, String input) {
        return TOOLS.run(onBackend(command), input);
    }

    /** In kube-proxy's image, iptables-save is a link to one backend's tool. */
    private List<String> onBackend(List<String> command) {
        List<String> words = new ArrayList<>(command);
        words.set(0, command.getFirst().replaceFirst("ip6?tables", "$0-" + backend));
        return words;
    }

    /** A captured dump, without the matches on nfacct counters, which only kube-proxy creates. */
    String captured(String suffix) {
        return Captured.text((this == NFTABLES ? "nftables" : "iptables") + "-ipv4" + suffix + ".txt")
                .replaceAll(" -m nfacct --nfacct-name +\\S+", "");
    }

    /** Replaces all rules. The iptables dumps hold other owners' rules already. */
    void load(String dump) {
        if (this == NFTABLES) {
            TOOLS.run(List.of("nft", "-f", "-"), "flush ruleset\n" + FOREIGN_TABLE + dump);
        } else {
            runOnBackend(List.of("iptables-restore", "--wait=5"), dump);
        }
    }

    /**
     * Every chain and rule in the kernel's order, except for the canary chains, which a repair leaves to kube-proxy.
     */
    List<String> lines() {
        Stream<String> dumps = this == NFTABLES
                ? TOOLS.run("nft", "list tables")
                        .lines()
                        .sorted()
                        .map(table -> TOOLS.run("nft", "--stateless", "list " + table))
                : Stream.of("nat", "filter", "mangle")
                        .map(table -> runOnBackend(List.of("iptables-save", "-t", table), ""));
        return dumps.flatMap(String::lines)
                .filter(line -> !line.startsWith("#") && !line.contains("KUBE-PROXY-CANARY"))
                .toList();
    }

    static List<String> foreign(List<String> lines) {
        return lines.stream()
                .filter(line -> line.matches(
                        ".*(KUBE-FIREWALL|KUBELET|HINT|KUBE-ROUTER|KUBE-POD-FW|KUBE-HOSTPORTS|CNI-MASQ).*"))
                .toList();
    }
}

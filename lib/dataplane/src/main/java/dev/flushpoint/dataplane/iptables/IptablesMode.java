package dev.flushpoint.dataplane.iptables;

import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.TableFingerprints;
import dev.flushpoint.dataplane.linux.Tools;
import dev.flushpoint.dataplane.rules.FlushScope;
import dev.flushpoint.dataplane.rules.ProxyMode;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** kube-proxy's iptables mode, on either backend. */
public record IptablesMode(Tools tools, Iptables.Backend backend) implements ProxyMode {
    public static IptablesMode detect(Tools tools) {
        boolean nft = tools.run("iptables", "--version").contains("nf_tables");
        return new IptablesMode(tools, nft ? Iptables.Backend.nft : Iptables.Backend.legacy);
    }

    @Override
    public Iptables open(IpFamily family) {
        return new Iptables(tools, family, backend);
    }

    @Override
    public Optional<String> iptablesBackend() {
        return Optional.of(backend.name());
    }

    @Override
    public boolean usesCanaries() {
        return true;
    }

    /** A source outside the ranges is never translated in this mode, so it cannot reach the backends. */
    @Override
    public boolean exposesSourceRanges(FlushScope.Kind flush) {
        return false;
    }

    @Override
    public String fingerprint() {
        return Stream.of(IpFamily.values())
                .filter(_ -> backend == Iptables.Backend.legacy)
                .map(family -> TableFingerprints.legacy(family, "nat") + TableFingerprints.legacy(family, "filter"))
                .collect(Collectors.joining());
    }

    @Override
    public Optional<String> unannouncedBy(boolean hookLost) {
        return Optional.of("iptables-legacy").filter(_ -> backend == Iptables.Backend.legacy);
    }
}

package dev.flushpoint.dataplane.ipvs;

import dev.flushpoint.dataplane.iptables.IptablesMode;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.TableFingerprints;
import dev.flushpoint.dataplane.rules.FlushScope;
import dev.flushpoint.dataplane.rules.ProxyMode;
import java.util.Optional;

/** kube-proxy's IPVS mode. It also writes some iptables rules, for masquerading and filtering. */
public record IpvsMode(IptablesMode iptables) implements ProxyMode {
    public static final String INTERFACE = "kube-ipvs0";

    @Override
    public Ipvs open(IpFamily family) {
        return new Ipvs(iptables.open(family));
    }

    @Override
    public Optional<String> iptablesBackend() {
        return iptables.iptablesBackend();
    }

    @Override
    public boolean exposesSourceRanges(FlushScope.Kind flush) {
        return flush == FlushScope.Kind.Filter || flush == FlushScope.Kind.Hooks;
    }

    @Override
    public String fingerprint() {
        return TableFingerprints.ipvs() + iptables.fingerprint();
    }

    @Override
    public Optional<String> unannouncedBy(boolean hookLost) {
        return iptables.unannouncedBy(hookLost).or(() -> Optional.of("IPVS").filter(_ -> !hookLost));
    }
}

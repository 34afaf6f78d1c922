package dev.flushpoint.dataplane.nftables;

import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.Tools;
import dev.flushpoint.dataplane.rules.FlushScope;
import dev.flushpoint.dataplane.rules.ProxyMode;
import java.util.Optional;

/** kube-proxy's nftables mode. */
public record NftablesMode(Tools tools) implements ProxyMode {
    @Override
    public Nftables open(IpFamily family) {
        return new Nftables(tools, family);
    }

    @Override
    public Optional<String> iptablesBackend() {
        return Optional.empty();
    }

    @Override
    public boolean exposesSourceRanges(FlushScope.Kind flush) {
        return flush == FlushScope.Kind.Filter;
    }

    @Override
    public boolean deletesOwnTable(FlushScope.Kind flush) {
        return flush == FlushScope.Kind.Everything;
    }
}

package dev.flushpoint.agent.proxy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Prediction;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.results.healing.HealingModel;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HealingModelTest {
    private static Prediction predict(ProxyInfo.Mode mode, String version, int endpoints, FlushKind flush) {
        return HealingModel.predict(
                new ProxyInfo(mode, null, version, "30s", ProxyInfo.Source.configz), endpoints, flush);
    }

    @ParameterizedTest
    @CsvSource({
        "iptables, 1.26.9, 10, Rules, AtNextChange, 1h",
        "iptables, 1.27.0, 10, Hooks, Never,",
        "iptables, 1.32.9, 10, Everything, WithinSyncPeriod, 30s",
        "iptables, 1.33.13, 5000, Rules, AtFullSync, 2h",
        "iptables, 1.34.7, 5000, Rules, AtFullSync, 2h",
        "iptables, 1.34.8, 1000, Rules, AtFullSync, 2h",
        "iptables, 1.34.8, 1001, Rules, Never,",
        "iptables, 1.35.4, 1001, Filter, AtFullSync, 2h",
        "iptables, 1.36.1, 1001, Service, AtNextChange, 1h",
        "nftables, 1.30.3, 10, Rules, WithinSyncPeriod, 30s",
        "nftables, 1.31.0, 10, Everything, AtNextChange,",
        "nftables, 1.32.3, 10, Service, Never,",
        "nftables, 1.36.1, 5000, Rules, AtFullSync, 2h",
        "ipvs, 1.33.4, 10, Rules, WithinSyncPeriod, 30s",
        "ipvs, 1.34.3, 10, Rules, AtNextChange, 1h",
        "ipvs, 1.34.4, 10, Rules, WithinSyncPeriod, 30s",
        "ipvs, 1.35.0, 10, Hooks, AtNextChange, 1h",
        "iptables, 1.24.0, 10, Rules, Unknown,",
        "iptables, , 10, Rules, Unknown,"
    })
    void predictsAtEachBoundary(
            ProxyInfo.Mode mode,
            String version,
            int endpoints,
            FlushKind flush,
            Prediction.Heals heals,
            String within) {
        assertThat(predict(mode, version, endpoints, flush))
                .extracting(Prediction::heals, Prediction::within, Prediction::extrapolated)
                .containsExactly(heals, within, false);
    }

    @Test
    void aNewerVersionIsExtrapolated() {
        assertThat(predict(ProxyInfo.Mode.nftables, "1.37.0", 10, FlushKind.Rules)
                        .extrapolated())
                .isTrue();
    }
}

package dev.flushpoint.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.FlushResult;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Kernel;
import dev.flushpoint.e2e.lab.Lab;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Every flush on iptables-legacy, beside foreign rules in the other backend. */
@ExtendWith(CleanNodes.class)
class LegacyBackendTest {
    @BeforeAll
    static void runLegacy() {
        Lab.lab("proxy", Lab.NFTABLES, "--mode", "iptables", "--backend", "legacy")
                .ok();
    }

    @AfterAll
    static void runAsUsual() {
        Lab.lab("proxy", Lab.NFTABLES).ok();
    }

    @ParameterizedTest
    @CsvSource({"Service, Failed", "Rules, Failed", "Hooks, Failed", "Filter, Inconclusive", "Everything, Passed"})
    void flushesAndRestores(FlushKind kind, Verdict verdict) {
        List<String> rules = Kernel.of(Lab.NFTABLES).everything();

        FlushResult result = Flush.start(Lab.NFTABLES, kind, kind == FlushKind.Everything ? "" : Flush.SHORT)
                .awaitResult(verdict);

        assertThat(result.proxy().backend()).isEqualTo(ProxyInfo.Backend.legacy);
        assertThat(Kernel.of(Lab.NFTABLES).everything()).isEqualTo(rules);
    }
}

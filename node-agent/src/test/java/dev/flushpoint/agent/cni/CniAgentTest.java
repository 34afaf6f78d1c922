package dev.flushpoint.agent.cni;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CniAgentTest {
    /** The commands are those of Calico's runit service, old and new, and of its systemd unit. */
    @ParameterizedTest
    @CsvSource({
        "calico-node -felix, , true",
        "calico component felix, , true",
        "/usr/bin/calico-felix, Auto, true",
        "calico-node -felix, Enabled, false",
        "calico-node -felix, disabled, false",
        "calico-node -felix-live, , ",
        "calico component node health --felix-live, , ",
        "/opt/bin/flanneld --ip-masq, , false",
        "runsv felix, , ",
        "'', , "
    })
    void felixIsKnownByItsCommandAndItsModeByItsEnvironment(String command, String mode, Boolean watchesTables) {
        assertThat(CniAgent.recognize(List.of(command.split(" ")))
                        .map(cni -> cni.watchesProxyTables(_ -> Optional.ofNullable(mode))))
                .isEqualTo(Optional.ofNullable(watchesTables));
    }
}

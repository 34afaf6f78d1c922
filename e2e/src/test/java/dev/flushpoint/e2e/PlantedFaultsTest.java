package dev.flushpoint.e2e;

import dev.flushpoint.e2e.lab.ClientPods;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.PlantedFault;
import java.io.IOException;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Each fault of planted-faults.yaml, diagnosed from a pod on each worker. */
@ExtendWith(ClientPods.class)
class PlantedFaultsTest {

    static Stream<Arguments> cases(boolean gate) throws IOException {
        return PlantedFault.all().stream()
                .flatMap(fault -> Lab.WORKERS.stream()
                        .filter(node -> fault.appliesTo(node) && gate == (fault.gate() && node.equals(Lab.IPTABLES)))
                        .map(node -> Arguments.of(fault, node)));
    }

    static Stream<Arguments> gate() throws IOException {
        return cases(true);
    }

    static Stream<Arguments> rest() throws IOException {
        return cases(false);
    }

    @Tag("gate")
    @ParameterizedTest
    @MethodSource("gate")
    void aCommonFaultIsNamed(PlantedFault fault, String node) {
        fault.check(node);
    }

    @ParameterizedTest
    @MethodSource("rest")
    void everyOtherFaultIsNamed(PlantedFault fault, String node) {
        fault.check(node);
    }
}

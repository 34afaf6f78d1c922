package dev.flushpoint.diagnosis.probe;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.diagnosis.Attempts.Share;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CommonFactorTest {
    private static List<Share> shares(long seed, int backends, IntToDoubleFunction loss) {
        Random random = new Random(seed);
        return IntStream.range(0, backends)
                .mapToObj(backend -> new Share(
                        "pod-" + backend,
                        18,
                        (int) random.doubles(18)
                                .filter(draw -> draw < loss.applyAsDouble(backend))
                                .count(),
                        0))
                .toList();
    }

    @ParameterizedTest
    @ValueSource(doubles = {0.005, 0.02, 0.2})
    void lossThatIsSpreadAtRandomHasNoFactor(double loss) {
        assertThat(LongStream.range(0, 200).mapToObj(seed -> CommonFactor.among(shares(seed, 40, _ -> loss))))
                .allMatch(Optional::isEmpty);
    }

    @Test
    void twoDeadBackendsAreNamedBesideARandomLoss() {
        assertThat(LongStream.range(0, 50)
                        .mapToObj(seed ->
                                CommonFactor.among(shares(seed, 40, backend -> backend < 2 ? 1 : 0.02))
                                        .orElseThrow()
                                        .shares()
                                        .stream()
                                        .map(Share::name)
                                        .sorted()
                                        .toList()))
                .containsOnly(List.of("pod-0", "pod-1"));
    }

    @Test
    void aFewFailuresAtOneOfTwoProveNothing() {
        assertThat(CommonFactor.among(List.of(new Share("a", 300, 5, 0), new Share("b", 300, 0, 0))))
                .isEmpty();
    }

    @ParameterizedTest
    @ValueSource(doubles = {0.02, 0.2})
    void lossThatIsSpreadAtRandomHasNoRange(double loss) {
        assertThat(LongStream.range(0, 100).mapToObj(seed -> CommonFactor.adjacent(shares(seed, 15, _ -> loss))))
                .allMatch(Optional::isEmpty);
    }

    @Test
    void aWideRangeIsFoundThoughNoShareOfItStandsOut() {
        List<Share> shares = IntStream.range(0, 15)
                .mapToObj(index -> new Share("" + index, 40, index < 7 ? 20 : 0, 0))
                .toList();

        assertThat(CommonFactor.among(shares)).isEmpty();
        assertThat(CommonFactor.adjacent(shares).orElseThrow().shares()).isEqualTo(shares.subList(0, 7));
    }
}

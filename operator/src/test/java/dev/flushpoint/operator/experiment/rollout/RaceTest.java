package dev.flushpoint.operator.experiment.rollout;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.rollout.Departure;
import dev.flushpoint.api.rollout.Moment;
import dev.flushpoint.api.rollout.RolloutTrial;
import dev.flushpoint.api.run.Sighting;
import io.fabric8.kubernetes.api.model.LifecycleHandlerBuilder;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodSpecBuilder;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

class RaceTest {
    private static RolloutTrial trial(long removed, long minSync) {
        return new RolloutTrial(
                minSync,
                true,
                List.of(new Departure("web-1", 0, removed, 40L)),
                null,
                new Sighting(0, 0, 0, true, List.of()));
    }

    @Test
    void theSlowestNodeAndItsMinSyncPeriodDecide() {
        Race race = new Race(new TreeMap<>(Map.of("a", trial(900, 1_000), "b", trial(200, 10_000))), Optional.of(30L));
        assertThat(race.preStopSeconds()).contains(12L);
        assertThat(race.timeline()).extracting(Moment::atMillis).containsExactly(0L, 30L, 70L, 230L, 930L);
    }

    @Test
    void thePatchKeepsTheApplicationsOwnShutdownTimeAndAnyHookOfItsOwn() {
        PodSpec pod = new PodSpecBuilder()
                .withTerminationGracePeriodSeconds(20L)
                .addNewContainer()
                .withName("app")
                .withNewLifecycle()
                .withNewPreStop()
                .withNewSleep(2L)
                .endPreStop()
                .endLifecycle()
                .endContainer()
                .build();
        assertThat(PreStopPatch.of(pod, 5).orElseThrow())
                .contains("\"terminationGracePeriodSeconds\":23", "\"seconds\":5");
        assertThat(PreStopPatch.of(pod, 2)).isEmpty();
        pod.getContainers()
                .getFirst()
                .getLifecycle()
                .setPreStop(new LifecycleHandlerBuilder()
                        .withNewExec()
                        .withCommand("drain")
                        .endExec()
                        .build());
        assertThat(PreStopPatch.of(pod, 5)).isEmpty();
    }
}

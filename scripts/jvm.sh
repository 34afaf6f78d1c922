# shellcheck shell=bash disable=SC2034
# The JVM options of the images. The benchmarks that run the agent's classes outside an image use them too.

JVM_OPTIONS=(-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:+UseCompactObjectHeaders -XX:-UsePerfData
  -XX:+ExitOnOutOfMemoryError -Xms8m -XX:NewRatio=4 -XX:MinHeapFreeRatio=15 -XX:MaxHeapFreeRatio=30 -XX:-ShrinkHeapInSteps
  -XX:TrimNativeHeapInterval=30000 --enable-native-access=ALL-UNNAMED --sun-misc-unsafe-memory-access=allow)
# The rest of the agent's memory limit is for the tools that it starts. Compiling less saves it 5 MiB.
AGENT_OPTIONS=(-XX:MaxRAMPercentage=40 -XX:CompileThresholdScaling=3)

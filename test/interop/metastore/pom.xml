<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>lakewarden</groupId>
  <artifactId>interop-metastore</artifactId>
  <version>0</version>
  <dependencies>
    <!-- For the benchmark, which runs the Metastore on PostgreSQL too. -->
    <dependency>
      <groupId>org.postgresql</groupId>
      <artifactId>postgresql</artifactId>
      <version>42.7.4</version>
    </dependency>
  </dependencies>
</project>

<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>dev.tributary</groupId>
  <artifactId>table-formats</artifactId>
  <version>0</version>
  <dependencies>
    <dependency><groupId>org.apache.iceberg</groupId><artifactId>iceberg-spark-runtime-3.5_2.12</artifactId><version>1.10.1</version></dependency>
    <dependency><groupId>io.delta</groupId><artifactId>delta-spark_2.12</artifactId><version>3.3.2</version></dependency>
  </dependencies>
</project>

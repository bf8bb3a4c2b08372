# One value for each joint; positions are in rad.
float64 a1
float64 a2
float64 a3
float64 a4
float64 a5
float64 a6
float64 a7
